#include "base/errors.hpp"
#include "base/words.hpp"
#include "cli/deck_arguments.hpp"
#include "cli/json_output.hpp"
#include "train/diagnostics/benchmark.hpp"
#include "train/run/data_report.hpp"
#include "train/run/summary.hpp"

namespace proa::cli {
namespace {

void report_loader(const train::RunDeck& deck, bool json) {
  const auto [first, late, rate] = train::time_loader(deck);
  if (json)
    return print_json({{"first_batch_s", first}, {"late_batch_s", late}, {"tokens_per_s", rate}});
  print_result(
      "The first batch takes {:.3f} s, and {:.3f} s at the run's end. One thread makes {:.3g} "
      "tokens/s.",
      first, late, rate);
}

Json as_json(const std::vector<train::ProfileRow>& rows) {
  Json profile = Json::array();
  for (const train::ProfileRow& row : rows)
    profile.push_back({{"name", row.name},
                       {"activity", train::name_of(row.work.activity)},
                       {"seconds", row.seconds},
                       {"most_seconds", row.most_seconds},
                       {"calls", row.calls},
                       {"flops", row.work.flops},
                       {"bytes", row.work.bytes}});
  return profile;
}

void report_decoding(const deck::Config& config, const train::Benchmark& result, bool json) {
  const double seconds = result.median_seconds(), rate = result.tokens_per_step / seconds;
  if (json)
    return print_json({{"batch_s", seconds},
                       {"batches_s", result.step_seconds},
                       {"tokens_per_s", rate},
                       {"parameters", result.parameters},
                       {"profile", as_json(result.profile)}});
  print_result("{} of {} tokens to {}, with a beam of {}: {:.3f} s, {:.0f} tokens/s",
               counted(config.trainer.global_batch, "source"), config.source_length(),
               config.target_length(), config.decoding.beam, seconds, rate);
  if (!result.profile.empty()) print_result("\n{}", train::profile_table(result.profile));
}

int run_bench(const Arguments& arguments, const parallel::Communicator& world) {
  const train::RunDeck deck = DeckArguments(arguments).read(world, train::Reading::afresh);
  if (arguments.has("trace") && (arguments.has("loader") || arguments.has("decode")))
    throw InputError("--trace shows training steps, and does not go with --loader or --decode");
  if (arguments.has("loader")) {
    world.on_first_rank([&] { report_loader(deck, arguments.has("json")); });
    return exit_status::done;
  }
  const parallel::ComputeContext context(world, deck.config.compute);
  train::note_deck_remarks(deck);

  if (arguments.has("decode")) {
    report_decoding(deck.config,
                    train::time_decoding(deck.config, context, arguments.has("profile")),
                    arguments.has("json"));
    return exit_status::done;
  }
  const train::Benchmark result = train::run_benchmark(
      deck.config, context, {arguments.has("profile"), arguments.text("trace", "")});
  const double seconds = result.median_seconds(), rate = result.flops_per_step / seconds;
  if (arguments.has("json")) {
    print_json({{"step_s", seconds},
                {"steps_s", result.step_seconds},
                {"flops_per_step", result.flops_per_step},
                {"roof_flops", result.roof_flops},
                {"peak_bytes", result.peak_bytes},
                {"activation_bytes", result.activation_bytes},
                {"tokens_per_s", result.tokens_per_step / seconds},
                {"parameters", result.parameters},
                {"allocations", result.allocations},
                {"ranks", world.size()},
                {"compute", context.description()},
                {"profile", as_json(result.profile)}});
    return exit_status::done;
  }
  const std::vector<std::string> rows{
      train::summary_row("compute", counted(world.size(), "rank") + ", " + context.description()),
      train::summary_row("step",
                         fmt::format("{:.3f} s, the median of {}; {:.0f} tokens/s", seconds,
                                     result.step_seconds.size(), result.tokens_per_step / seconds)),
      train::summary_row("rate",
                         fmt::format("{:.0f} GFLOP/s, {:.2f} of the roof of {:.0f}", rate / 1e9,
                                     rate / result.roof_flops, result.roof_flops / 1e9)),
      train::summary_row("memory", readable_bytes(result.peak_bytes) + " at the peak")};
  print_result("{}: {} parameters\n{}", deck.config.run.name, with_commas(result.parameters),
               join(rows, "\n"));
  if (!result.profile.empty()) print_result("\n{}", train::profile_table(result.profile));
  return exit_status::done;
}

}  // namespace

Command bench_command() {
  return {.name = "bench",
          .usage = "DECK [key=value ...] [--profile] [--json]",
          .summary = "Times whole training steps on random tokens",
          .details = R"(
It needs no data. The embedding has bench.vocab_size rows, tokens follow Zipf's law, and every
sample has the deck's longest lengths. The roof is the rate of a 2048 x 2048 x 2048 matrix product
on the same ranks, or of one up to 8192 wide on a GPU.

  proa bench inputs/t5.yaml model.global_batch_size=2 bench.steps=10)",
          .options = with_deck_options(
              {{"json", "", "print JSON"},
               {"profile", "", "show the time by kernel, in communication and in waiting"},
               {"trace", "FILE", "write the timed steps of every rank as a timeline for Perfetto"},
               {"decode", "", "time the decoding of a global batch instead, with model.beam_size"},
               {"loader", "", "time the making of batches from the real data instead"}}),
          .run = run_bench};
}

}  // namespace proa::cli
