#include "base/console.hpp"
#include "base/errors.hpp"
#include "cli/command.hpp"
#include "train/diagnostics/comparison.hpp"

namespace proa::cli {
namespace {

int run_compare(const Arguments& arguments, const parallel::Communicator& world) {
  const std::string& folder = arguments.subject("the folder of a case");
  const train::RunDeck deck = train::read_run_deck(folder + "/config.yaml", arguments.overrides(),
                                                   world.size(), train::Reading::to_compare);
  const parallel::ComputeContext context(world, deck.config.compute);
  int beyond = 0;
  print_result("{:<15} {:>9} {:>9}", "measure", "error", "limit");
  for (const auto& [measure, error, limit, where] :
       train::compare_with_dump(folder, deck, context)) {
    const bool passes = error <= limit;
    beyond += passes ? 0 : 1;
    print_result("{:<15} {:9.2e} {:9.2e}  {}{}{}", measure, error, limit, passes ? "ok" : "FAILED",
                 where.empty() ? "" : "  ", where);
  }
  if (beyond > 0)
    throw Failure("{} is not reproduced: {} of the errors exceed their limit", folder, beyond);
  return exit_status::done;
}

}  // namespace

Command compare_command() {
  return {.name = "compare",
          .usage = "CASE_DIR [key=value ...]",
          .summary = "Checks forward and backward against a dump from NeMo or transformers",
          .details = R"(
The folder holds config.yaml, with no dropout, and three .safetensors files under NeMo's names:
  weights    fp32 and unsplit
  batch      int64 enc_ids, enc_mask, dec_ids, dec_mask, labels, loss_mask, padded on the right
  expected   fp32 encoder_output, logits, token_loss, loss, and grad.NAME for each weight
Errors of outputs are absolute. That of a gradient is relative to the tensor's largest entry, and
that of all gradients to their 2-norm. The exit status is 1 if any exceeds its limit.

With model.restore_from_path there is no weights file, and only logits are compared, relative to
the largest. BERT's batch has enc_ids, enc_mask and segments, and its pooled_logits are
[samples, 1, outputs].

  mpirun -np 2 proa compare tests/data/model/mt5_flat model.tensor_model_parallel_size=2)",
          .options = {},
          .run = run_compare};
}

}  // namespace proa::cli
