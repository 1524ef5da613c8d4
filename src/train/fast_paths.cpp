#include "train/fast_paths.hpp"

#include <set>

#include "base/console.hpp"
#include "base/errors.hpp"
#include "kernels/attention.hpp"

namespace proa {

void require_passed(const TwinCheck& check, const std::string& setting, int rank) {
  if (check.passed()) return;
  throw Failure(
      "on rank {}, the fast kernel for {} differs from its portable twin by {:.1e}, where {:.1e} "
      "is "
      "allowed. {}=false turns it off. Please report this, with the output of `proa selftest`",
      rank, check.name, check.error, check.tolerance, setting);
}

void check_fast_paths(const Config& config, const Grid& grid) {
  const Device& device = grid.device;
  const Element precision = config.model.precision;
  grid.world.agree([&] {
    const bool checks = config.compute.check_kernels;
    if (checks && device.fast_paths().matmul)
      require_passed(check_matmul(device, precision), "compute.fast_matmul", grid.world.rank());
    if (!device.fast_paths().attention) return;
    for (const Index size :
         std::set{config.model.encoder.head_size, config.model.decoder.head_size}) {
      if (const char* obstacle = attention_obstacle(precision, size))
        note("Note: attention with heads of {} uses the slow portable kernel, since {}.", size,
             obstacle);
      else if (checks)
        require_passed(check_attention(device, precision, size), "compute.fused_attention",
                       grid.world.rank());
    }
  });
}

}  // namespace proa
