#include "base/errors.hpp"
#include "base/words.hpp"
#include "cli/model_arguments.hpp"
#include "cli/score_report.hpp"
#include "data/example_set.hpp"
#include "train/answers.hpp"
#include "train/loaded_model.hpp"
#include "train/validation.hpp"

namespace proa {
namespace {

/// The set's own references, and those of --ref.
std::vector<Lines> references_of(const HeldOut& set, const std::string& own_path,
                                 const Arguments& arguments) {
  std::vector<Lines> references{set.references};
  if (!arguments.has("ref")) return references;
  for (const std::string& path : arguments.list("ref")) {
    const Lines all = read_aligned({own_path, path}).back();
    Lines& kept = references.emplace_back();
    for (const Index line : set.lines) kept.push_back(all.at(line));
  }
  return references;
}

struct HeldOutData {
  std::vector<HeldOut> sets;
  /// Of translation only, for each set.
  std::vector<std::vector<Lines>> references;
};

HeldOutData open_data(const LoadedModel& model, const Arguments& arguments) {
  const Config& config = model.config();
  const bool test = arguments.has("test");
  HeldOutData data{open_held_out(config, model.tokenizers(), test ? Use::test : Use::validation)};
  if (data.sets.empty())
    throw InputError("there is nothing to evaluate; see trainer.limit_{}_batches{}",
                     test ? "test" : "val",
                     config.pretrains() ? " and model.data.splits_string" : "");
  const bool decodes = !config.pretrains() && !config.model.encoder_only;
  const bool glue = config.fine_tunes() && !data.sets.front().examples->files().task.empty();
  for (const auto& [option, applies] : {std::pair{"ref", config.translates()},
                                        {"tokenize", config.translates()},
                                        {"beam", decodes},
                                        {"length-penalty", decodes},
                                        {"predictions", glue}})
    if (!applies && arguments.has(option))
      throw InputError("--{} has no effect on this model's task", option);
  for (const HeldOut& set : data.sets)
    if (set.examples && !set.examples->labelled() && !arguments.has("predictions") &&
        !set.examples->files().writes_predictions)
      throw InputError("{} has no labels to score; pass --predictions DIR", set.examples->name());
  if (arguments.has("ref") && data.sets.size() > 1)
    throw InputError("--ref needs a single set, and there are {}", data.sets.size());
  if (arguments.has("tokenize")) bleu_tokenizer_named(arguments.text("tokenize"));
  const AlignedFiles& files = test ? config.translation.test : config.translation.validation;
  for (std::size_t i = 0; config.translates() && i < data.sets.size(); ++i)
    data.references.push_back(references_of(data.sets[i], files.targets[i], arguments));
  return data;
}

void write_answers(const HeldOutData& data, const std::vector<SetResult>& results,
                   const Arguments& arguments) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    write_predictions(data.sets[i], results[i], arguments.has("test") ? "test" : "validation");
    if (arguments.has("predictions"))
      note("Wrote {} to {}", counted(data.sets[i].size, "prediction"),
           write_submission(data.sets[i], results[i], arguments.text("predictions")));
  }
}

void report(const LoadedModel& model, const HeldOutData& data,
            const std::vector<SetResult>& results, const Arguments& arguments) {
  const double loss = overall_loss(model.config(), results);
  Json all{{"step", model.checkpoint().record().step}, {"loss", loss}}, sets = Json::array();
  std::vector<std::string> text;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const SetResult& result = results[i];
    Json& set = sets.emplace_back(
        Json{{"name", result.label}, {"samples", result.samples}, {"loss", result.loss()}});
    all["samples"] = all.value("samples", Index{0}) + result.samples;
    text.push_back(fmt::format("{}{}loss {:.4f}  ", result.label, result.label.empty() ? "" : ": ",
                               result.loss()));
    for (const auto& [name, score] : result.scores) {
      set[name] = score;
      all[name] = all.value(name, 0.0) + score / static_cast<double>(results.size());
      text.back() += fmt::format("{} {:.4f}  ", name, score);
    }
    if (!model.config().translates()) {
      text.back() += "(" + counted(result.samples, "sample") + ")";
      continue;
    }
    const ScoreReport scores(result.outputs, data.references[i], arguments, data.sets[i].language);
    set.update(scores.json());
    text.back() += scores.text();
    for (const char* name : {"bleu", "chrf", "chrf_plus_plus"})
      all[name] =
          all.value(name, 0.0) + set[name].get<double>() / static_cast<double>(results.size());
  }
  all["sets"] = sets;
  if (arguments.has("json")) return print_json(all);
  if (results.size() > 1) text.push_back(fmt::format("mean: loss {:.4f}", loss));
  if (results.size() > 1 && all.contains("bleu"))
    text.back() += fmt::format("  BLEU {:.1f}  chrF {:.1f}  chrF++ {:.1f}", all.value("bleu", 0.0),
                               all.value("chrf", 0.0), all.value("chrf_plus_plus", 0.0));
  if (results.size() > 1 && all.contains("score"))
    text.back() += fmt::format("  score {:.4f}", all.value("score", 0.0));
  print_result("{}", join(text, "\n"));
}

int run(const Arguments& arguments, const Communicator& world) {
  const std::string held_out = arguments.has("test") ? "test" : "val";
  const LoadedModel model(
      arguments.subject("a checkpoint or a run directory"),
      model_overrides(arguments,
                      {"model." + held_out, "model.data." + held_out, "limit_" + held_out,
                       "_language", "_batch_size", "data_prefix", "splits_string"}),
      world);
  HeldOutData data;
  world.agree([&] { data = open_data(model, arguments); });
  const auto results =
      evaluate(model.stage(), model.config(), model.tokenizers(), data.sets, [] { return false; });
  world.on_first_rank([&] {
    if (model.config().fine_tunes()) write_answers(data, results.value(), arguments);
    const auto is_scored = [](const HeldOut& set) {
      return !set.examples || set.examples->labelled();
    };
    if (std::ranges::all_of(data.sets, is_scored)) report(model, data, results.value(), arguments);
  });
  return exit_status::done;
}

}  // namespace

Command evaluate_command() {
  return {
      "evaluate",
      "CHECKPOINT [key=value ...] [--test] [--json]",
      "Gives a model's loss and scores on its validation or test data",
      R"(
The data is that of the checkpoint's own deck, unless keys name other files. Each file or pair of
files is scored, and so is their mean. It works in any layout.

  proa evaluate runs/nmt --test --beam 4 model.test_ds.src_file_name=a.en model.test_ds.tgt_file_name=a.de
  proa evaluate runs/mrpc --test --predictions submission)",
      with_search_options(
          {{"test", "", "use test_ds, or a blend's test split"},
           {"predictions", "DIR", "GLUE: write the answers there, in the format of a submission"},
           {"ref", "FILE...", "further references, line by line"},
           {"tokenize", "NAME",
            "for BLEU: 13a, intl, zh or char (default by the target's language)"},
           {"json", "", "print JSON"}}),
      run};
}

}  // namespace proa
