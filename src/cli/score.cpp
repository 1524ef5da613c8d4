#include <algorithm>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "cli/record_arguments.hpp"
#include "cli/score_report.hpp"
#include "cli/scored_file.hpp"
#include "scores/rouge.hpp"

namespace proa::cli {
namespace {

/// The hypotheses come first, and then each file of references.
std::vector<ScoredFile> read_files(const Arguments& arguments) {
  require_key_for_dialect(arguments, {"json-key", "hyp-key"});
  const std::string path = arguments.text("hyp");
  // Hypotheses are usually plain text, even where the references are not.
  const bool shares_key =
      !arguments.has("hyp-key") && io::format_by_extension(path) != io::RecordFormat::automatic;
  std::vector<ScoredFile> files{
      {path, single_field_query(arguments, shares_key ? "json-key" : "hyp-key", path)}};
  for (const std::string& references : arguments.list("ref"))
    files.emplace_back(references, single_field_query(arguments, "json-key", references));
  return files;
}

void score(const Arguments& arguments) {
  if (arguments.has("stemmer") && !arguments.has("rouge"))
    throw InputError("--stemmer has no effect without --rouge");
  const std::vector<ScoredFile> files = read_files(arguments);
  const io::LineCount& shortest = std::ranges::min_element(files, {}, [](const ScoredFile& file) {
                                    return file.count.all;
                                  })->count;
  for (const ScoredFile& file : files) io::aligned_count(file.count, shortest);
  if (shortest.all == 0)
    throw InputError("{} is empty, so there is nothing to score", shortest.name);

  scores::Lines hypotheses;
  scores::References references;
  for (std::int64_t line = 0; line < shortest.all; ++line) {
    scores::Lines texts;
    for (auto file = files.begin() + 1; file != files.end(); ++file)
      std::ranges::copy(file->texts[line], std::back_inserter(texts));
    if (texts.empty()) continue;
    hypotheses.push_back(join(files.front().texts[line], " "));
    references.push_back(std::move(texts));
  }
  if (const std::int64_t left_out = shortest.all - std::ssize(references); left_out > 0)
    note("Left out {} with no reference.", counted(left_out, "unit"));
  const ScoreReport report(hypotheses, references, arguments,
                           arguments.text("target-language", ""));
  Json fields = report.json();
  std::string text = report.text();
  if (arguments.has("rouge")) {
    const scores::Rouge rouge =
        scores::corpus_rouge(hypotheses, references, arguments.has("stemmer"));
    fields.update({{"rouge1", rouge.unigrams},
                   {"rouge2", rouge.bigrams},
                   {"rougeL", rouge.subsequence},
                   {"rougeLsum", rouge.line_subsequences}});
    text += fmt::format(
        "\nROUGE-1 {:.2f}  ROUGE-2 {:.2f}  ROUGE-L {:.2f}  ROUGE-Lsum {:.2f}  ({} stemming)",
        rouge.unigrams, rouge.bigrams, rouge.subsequence, rouge.line_subsequences,
        arguments.has("stemmer") ? "with" : "no");
  }
  if (arguments.has("json"))
    print_json(fields);
  else
    print_result("{}", text);
}

}  // namespace

Command score_command() {
  return {
      .name = "score",
      .usage = "--hyp FILE --ref FILE... [--json]",
      .summary = "Scores outputs with BLEU, chrF, chrF++ and ROUGE",
      .details = R"(
The scores are sacreBLEU's under the signatures that are printed: cased, and with no Unicode
normalisation. Give plain text, not tokens.

  proa translate runs/demo -i test.en | proa score --hyp - --ref test.de)",
      .options = with_dialect_options(
          {{"hyp", "FILE", "the translations; - is standard input"},
           {"ref", "FILE...", "one or more files of references, with a line or record for each"},
           {"json-key", "KEY",
            "the references' dotted path, column or TMX language; a list is several"},
           {"hyp-key", "KEY", "the same for the translations, if they are not plain text"},
           {"tokenize", "NAME",
            "for BLEU: 13a, intl, zh, char or none (default by the language, else 13a)"},
           {"target-language", "CODE", "such as de, zh or jpn_Jpan"},
           {"rouge", "", "add ROUGE-1, -2, -L and -Lsum, as rouge-score computes them"},
           {"stemmer", "", "for ROUGE: compare words by their Porter stems"},
           {"json", "", "print JSON"}}),
      .run = [](const Arguments& arguments, const parallel::Communicator& world) {
        world.on_first_rank([&] { score(arguments); });
        return exit_status::done;
      }};
}

}  // namespace proa::cli
