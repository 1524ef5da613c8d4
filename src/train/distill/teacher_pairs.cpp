#include "train/distill/teacher_pairs.hpp"

#include <nlohmann/json.hpp>

#include "base/words.hpp"
#include "scores/scores.hpp"

namespace proa::train {
namespace {

struct Choice {
  /// `TeacherPairs::kept`, or the reason for dropping the source.
  const char* outcome;
  std::string target;
};

/// `hypotheses` come best first, so that one wins a tie, and wins if there is no reference.
Choice choose(const TeacherSource& source, const std::vector<generate::Translation>& hypotheses,
              double least_chrf) {
  if (hypotheses.empty()) return {"blank"};
  const generate::Translation* best = nullptr;
  double best_chrf = -1;
  for (const generate::Translation& hypothesis : hypotheses) {
    if (hypothesis.hit_limit || trimmed(hypothesis.text).empty()) continue;
    if (source.references.empty()) return {TeacherPairs::kept, hypothesis.text};
    const double chrf = scores::corpus_chrf({hypothesis.text}, {source.references}).score;
    if (chrf <= best_chrf) continue;
    best = &hypothesis;
    best_chrf = chrf;
  }
  if (!best) return {"with only empty or unfinished outputs"};
  if (best_chrf < least_chrf) return {"below min_chrf"};
  return {TeacherPairs::kept, best->text};
}

}  // namespace

std::optional<TeacherPairs> decode_pairs(const generate::Translator& translator,
                                         const std::vector<TeacherSource>& sources,
                                         const std::string& prefix, double least_chrf,
                                         const parallel::Communicator& world) {
  std::vector<std::string> prompts;
  for (const TeacherSource& source : sources)
    prompts.push_back(trimmed(source.text).empty() ? "" : prefix + source.text);
  const auto hypotheses = translator.translate(prompts);
  if (hypotheses.empty()) return std::nullopt;

  // Scoring every hypothesis takes a while, so the ranks share that too.
  TeacherPairs own;
  const Range share = even_share(std::ssize(sources), world.size(), world.rank());
  for (Index i = share.first; i < share.end(); ++i) {
    const Choice choice = choose(sources[i], hypotheses[i], least_chrf);
    ++own.counts[choice.outcome];
    if (choice.target.empty()) continue;
    if (sources[i].references.empty()) ++own.counts[TeacherPairs::unreferenced];
    if (translator.truncates(prompts[i])) ++own.counts[TeacherPairs::cut];
    own.lines += nlohmann::json{{"source", sources[i].text}, {"target", choice.target}}.dump(
                     -1, ' ', false, nlohmann::json::error_handler_t::replace) +
                 '\n';
  }

  TeacherPairs all;
  for (const std::string& lines : world.gather(own.lines)) all.lines += lines;
  for (const std::string& text : world.gather(nlohmann::json(own.counts).dump()))
    for (const auto& [outcome, count] : nlohmann::json::parse(text).get<DecodedFile::Counts>())
      all.counts[outcome] += count;
  return all;
}

std::string describe_outcomes(DecodedFile::Counts counts) {
  std::string text = counted(counts[TeacherPairs::kept], "pair") + " kept";
  if (const Index count = counts[TeacherPairs::unreferenced]; count > 0)
    text += fmt::format(", {} of them with no reference", with_commas(count));
  if (const Index count = counts[TeacherPairs::cut]; count > 0)
    text += fmt::format(", {} of them cut for the teacher", with_commas(count));
  for (const char* name : {TeacherPairs::kept, TeacherPairs::unreferenced, TeacherPairs::cut})
    counts.erase(name);
  std::vector<std::string> dropped;
  for (const auto& [reason, count] : counts) dropped.push_back(with_commas(count) + " " + reason);
  return text + (dropped.empty() ? ", none dropped" : "; dropped: " + join(dropped));
}

}  // namespace proa::train
