#include "decode/translate.hpp"

#include <algorithm>
#include <array>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/words.hpp"
#include "cli/command.hpp"
#include "text/line_reader.hpp"
#include "train/fast_paths.hpp"
#include "train/run_inputs.hpp"

namespace proa {
namespace {

std::string as_text(const std::vector<std::string>& lines) {
  return lines.empty() ? "" : join(lines, "\n") + '\n';
}

/// Only rank 0 has the job's standard input.
std::vector<std::string> read_on_first_rank(const std::string& path, const Communicator& world) {
  std::string text;
  world.on_first_rank([&] { text = as_text(read_lines(path)); });
  world.broadcast(text);
  std::vector<std::string> lines = split(text, '\n');
  lines.pop_back();
  return lines;
}

void require_decoding_keys(const std::vector<std::string>& overrides) {
  constexpr std::array endings{"_parallel_size", "_split_rank",          "pipeline_cuts",
                               "precision",      "max_generation_delta", "max_seq_length",
                               "seq_length_dec"};
  for (const std::string& change : overrides) {
    const std::string key = change.substr(0, change.find('='));
    if (key == change)
      throw InputError("unexpected argument '{0}'; to translate a file, pass -i {0}", change);
    if (key.find("compute.") != std::string::npos) continue;
    if (std::ranges::none_of(endings, [&](const char* ending) { return key.ends_with(ending); }))
      throw InputError(
          "{} has no effect on decoding, which takes only the layout, the precision, lengths and "
          "compute.*",
          key);
  }
}

int run(const Arguments& arguments, const Communicator& world) {
  require_decoding_keys(arguments.overrides());
  if (arguments.count("beam", 1) != 1)
    throw InputError("--beam {}: proa cannot do beam search yet; leave it out to decode greedily",
                     arguments.text("beam"));
  const TranslateOptions options{arguments.count("batch", TranslateOptions().batch),
                                 arguments.count("max-length", 0), true};
  if (options.max_length > 65536)
    throw InputError("--max-length {} is above the limit of 65,536", options.max_length);
  std::optional<Checkpoint> checkpoint;
  Config config;
  std::optional<NewFile> output;
  world.agree([&] {
    checkpoint.emplace(find_checkpoint(arguments.subject("a checkpoint or a run directory")));
    const Deck deck = stored_deck(*checkpoint, arguments.overrides(), world.size());
    deck.require_supported();
    config = deck.config;

    require_positions_for_training(config);
    if (world.rank() == 0 && arguments.text("output", "-") != "-")
      output.emplace(arguments.text("output"));
  });

  note("Using {}, of step {}.", checkpoint->path(), checkpoint->record().step);
  const Machine machine(world, config.compute);
  Stage stage(config, checkpoint->record().embedding_rows, machine.grid(config.layout));
  check_fast_paths(config, stage.grid());
  checkpoint->load(stage.grid(), in_group("model", stage.parameters().weights()));
  stage.parameters().refresh(machine.device());

  const std::vector<std::string> lines = read_on_first_rank(arguments.text("input", "-"), world);
  const std::string text =
      as_text(translate_lines(stage, config, stored_tokenizer(*checkpoint), lines, options));
  world.on_first_rank([&] {
    if (!output) return console::write_result(text);
    output->write(text);
    output->commit();
  });
  return exit_status::done;
}

}  // namespace

Command translate_command() {
  return {"translate",
          "CHECKPOINT [key=value ...] [-i FILE] [-o FILE]",
          "Turns text into text, one line out for each line in; also called generate",
          R"(
CHECKPOINT is a file, or a run directory, whose best checkpoint is used. Decoding is greedy, and
works in any layout. A pre-trained model fills in <extra_id_0>, <extra_id_1> and so on.

  echo "Click OK." | proa translate runs/demo)",
          {{"input,i", "FILE", "text, plain or gzip (default standard input)"},
           {"output,o", "FILE", "the file to write (default standard output)"},
           {"beam", "N", "only 1 so far"},
           {"batch", "N", "lines decoded together (default 64)"},
           {"max-length", "N", "most tokens in an output; by default the deck decides"}},
          run};
}

}  // namespace proa
