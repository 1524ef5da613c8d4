#include "scores/rouge.hpp"

#include <algorithm>
#include <set>

#include "base/words.hpp"
#include "scores/porter_stemmer.hpp"

namespace proa::scores {
namespace {

Units rouge_words(const std::string& line, bool stems) {
  // These are the only other characters whose lower case holds a letter from a to z.
  const std::string lower = lower_case(replaced(replaced(line, "İ", "i "), "\u212A", "k"));
  Units words;
  std::string word;
  for (const char letter : lower + ' ') {
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9')) {
      word += letter;
    } else if (!word.empty()) {
      words.push_back(stems && word.size() > 3 ? porter_stem(word) : word);
      word.clear();
    }
  }
  return words;
}

struct RougeText {
  RougeText(const std::string& text, bool stems) {
    for (const std::string& line : split(text, '\n'))
      std::ranges::copy(lines.emplace_back(rouge_words(line, stems)), std::back_inserter(words));
  }

  std::vector<Units> lines;
  Units words;
};

double f_measure(std::size_t hits, std::size_t made, std::size_t wanted) {
  return hits == 0 ? 0 : 200 * static_cast<double>(hits) / static_cast<double>(made + wanted);
}

/// The number of items that two lists share, counting repeats.
std::size_t count_shared(Units one, Units other) {
  std::ranges::sort(one);
  std::ranges::sort(other);
  Units shared;
  std::ranges::set_intersection(one, other, std::back_inserter(shared));
  return shared.size();
}

Units bigrams_of(const Units& words) {
  Units bigrams;
  for (std::size_t i = 1; i < words.size(); ++i) bigrams.push_back(words[i - 1] + ' ' + words[i]);
  return bigrams;
}

double overlap_score(const Units& made, const Units& wanted) {
  return f_measure(count_shared(made, wanted), made.size(), wanted.size());
}

/// The positions in `wanted` of a longest common subsequence. Of several, it is rouge-score's.
std::vector<std::size_t> common_subsequence(const Units& made, const Units& wanted) {
  std::vector lengths(wanted.size() + 1, std::vector<int>(made.size() + 1));
  for (std::size_t i = 1; i <= wanted.size(); ++i)
    for (std::size_t j = 1; j <= made.size(); ++j)
      lengths[i][j] = wanted[i - 1] == made[j - 1] ? lengths[i - 1][j - 1] + 1
                                                   : std::max(lengths[i - 1][j], lengths[i][j - 1]);
  std::vector<std::size_t> positions;
  for (std::size_t i = wanted.size(), j = made.size(); i > 0 && j > 0;) {
    if (wanted[i - 1] == made[j - 1]) {
      positions.push_back(--i);
      --j;
    } else if (lengths[i][j - 1] > lengths[i - 1][j]) {
      --j;
    } else {
      --i;
    }
  }
  return positions;
}

double line_subsequence_score(const RougeText& made, const RougeText& wanted) {
  Units matched;
  for (const Units& reference_line : wanted.lines) {
    std::set<std::size_t> positions;
    for (const Units& line : made.lines)
      for (const std::size_t position : common_subsequence(line, reference_line))
        positions.insert(position);
    for (const std::size_t position : positions) matched.push_back(reference_line[position]);
  }
  // A word of the hypothesis may match in several lines, but counts only once.
  return f_measure(count_shared(matched, made.words), made.words.size(), wanted.words.size());
}

}  // namespace

Rouge corpus_rouge(const Lines& hypotheses, const References& references, bool stems) {
  Rouge mean;
  const auto count = static_cast<double>(hypotheses.size());
  for (std::size_t example = 0; example < hypotheses.size(); ++example) {
    const RougeText made(hypotheses[example], stems);
    Rouge best;
    for (const std::string& reference : references[example]) {
      const RougeText wanted(reference, stems);
      const std::size_t common = common_subsequence(made.words, wanted.words).size();
      best.unigrams = std::max(best.unigrams, overlap_score(made.words, wanted.words));
      best.bigrams =
          std::max(best.bigrams, overlap_score(bigrams_of(made.words), bigrams_of(wanted.words)));
      best.subsequence =
          std::max(best.subsequence, f_measure(common, made.words.size(), wanted.words.size()));
      best.line_subsequences =
          std::max(best.line_subsequences, line_subsequence_score(made, wanted));
    }
    mean.unigrams += best.unigrams / count;
    mean.bigrams += best.bigrams / count;
    mean.subsequence += best.subsequence / count;
    mean.line_subsequences += best.line_subsequences / count;
  }
  return mean;
}

}  // namespace proa::scores
