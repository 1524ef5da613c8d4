#include <fmt/ranges.h>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "cli/command.hpp"
#include "cli/json_output.hpp"
#include "cli/open_model.hpp"
#include "deck/stored_deck.hpp"
#include "train/run/run_inputs.hpp"
#include "train/run/summary.hpp"

namespace proa::cli {
namespace {

void print_as_json(const std::string& path, const checkpoint::Checkpoint& checkpoint,
                   const model::Model& model, bool verified) {
  const checkpoint::RunRecord& record = checkpoint.record();
  const tokenizer::Tokenizers tokenizers = checkpoint::stored_tokenizers(checkpoint);
  Json tensors = Json::object(), metrics = Json::object(), corpora = Json::array();
  for (const auto& [name, dataset] : checkpoint.datasets())
    if (dataset.type == checkpoint::Stored::floats) tensors[name] = dataset.shape;
  for (const auto& [name, points] : record.history.series)
    if (!points.empty()) metrics[name] = points.back().value;
  for (const data::Cursor& cursor : record.state.stream.cursors)
    corpora.push_back({{"name", cursor.name}, {"share", cursor.share}});
  print_json({{"path", path},
              {"format_version", checkpoint.format_version()},
              {"step", record.step},
              {"parameters", model.parameters().whole_size()},
              {"embedding_rows", record.embedding_rows.encoder},
              {"decoder_embedding_rows", record.embedding_rows.decoder()},
              {"tokenizer_size", tokenizers.source.size()},
              {"decoder_tokenizer_size", tokenizers.target().size()},
              {"language_tags", tokenizers.source.special().languages},
              {"consumed_samples", record.state.stream.place},
              {"corpora", corpora},
              {"metrics", metrics},
              {"verified", verified},
              {"deck", record.deck},
              {"tensors", tensors}});
}

void print_as_text(const std::string& path, const checkpoint::Checkpoint& checkpoint,
                   const model::Model& model, bool verified) {
  const checkpoint::RunRecord& record = checkpoint.record();
  const auto row = [](std::string_view label, const std::string& text) {
    print_result("{}", train::summary_row(label, text));
  };
  print_result("{}: step {}, format version {}\n{}", path, record.step, checkpoint.format_version(),
               join(train::describe_model(model), "\n"));
  const tokenizer::Tokenizers tokenizers = checkpoint::stored_tokenizers(checkpoint);
  const auto describe = [](const tokenizer::Tokenizer& side) {
    return side.files().kind + ", " + counted(side.size(), "id");
  };
  row("tokenizer",
      describe(tokenizers.source) +
          (tokenizers.second ? "; the decoder's is " + describe(*tokenizers.second) : ""));
  std::vector<std::string> tags;
  for (const auto& [language, id] : tokenizers.source.special().languages)
    tags.push_back(fmt::format("{} asks for {}", id, language));
  if (!tags.empty()) row("", join_first(tags, 8) + (tags.size() > 8 ? "; --json lists all" : ""));
  row("trained on",
      counted(record.state.stream.place, "sample") + ", " + counted(record.state.tokens, "token"));
  for (const data::Cursor& cursor : record.state.stream.cursors)
    row("", fmt::format("{:5.1f}%  {}", 100 * cursor.share, cursor.name));
  for (const auto& [name, points] : record.history.series)
    if (!points.empty() && (name == "loss" || name.starts_with("val_")))
      row(name, fmt::format("{:.4f} at step {}", points.back().value, points.back().step));
  if (verified) row("checksums", fmt::format("all {} match", checkpoint.datasets().size()));
}

void inspect(const Arguments& arguments) {
  const CheckpointFile file(arguments.subject("a checkpoint or a run directory"));
  const checkpoint::Checkpoint checkpoint(file.path());
  if (!arguments.overrides().empty())
    throw InputError("unexpected argument '{}'; inspect takes one checkpoint",
                     arguments.positional[1]);
  const bool verify = arguments.has("verify");
  if (verify) checkpoint.verify();
  const model::Model model(deck::stored_deck(checkpoint, {}, 0).config.model,
                           checkpoint.record().embedding_rows);
  if (arguments.has("json")) return print_as_json(file.name(), checkpoint, model, verify);
  print_as_text(file.name(), checkpoint, model, verify);
  for (const auto& [name, dataset] : checkpoint.datasets())
    if (arguments.has("tensors") && dataset.type == checkpoint::Stored::floats)
      print_result("/{}  {}", name, dataset.shape);
}

}  // namespace

Command inspect_command() {
  return {.name = "inspect",
          .usage = "CHECKPOINT [--verify] [--json]",
          .summary = "Shows what a checkpoint holds",
          .details = "\n  proa inspect runs/demo/checkpoints/last.h5 --verify",
          .options = {{"verify", "", "read everything and check every checksum"},
                      {"tensors", "", "also list the tensors"},
                      {"json", "", "print JSON, with the deck and the tensors"}},
          .run = [](const Arguments& arguments, const parallel::Communicator& world) {
            world.on_first_rank([&] { inspect(arguments); });
            return exit_status::done;
          }};
}

}  // namespace proa::cli
