#include "train/diagnostics/peak_rate.hpp"

#include <algorithm>
#include <array>

#include "base/console.hpp"
#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/matmul.hpp"
#include "kernels/ops/random_normal.hpp"

namespace proa::train {
namespace {

/// The size of a square matmul that is long enough to time. It doubles until one takes more than
/// `enough_seconds`, up to 8,192.
Index timeable_size(const parallel::Grid& grid, DType precision, double enough_seconds) {
  const Device& device = grid.device;
  Index size = 128;
  for (; size < 8192; size *= 2) {
    const Tensor a = device.zeros(size, size, precision), c = device.empty_like(a);
    matmul(device, {as_stored(a), as_stored(a), c});  // the first call also loads the kernel
    device.synchronize();
    const Stopwatch clock;
    matmul(device, {as_stored(a), as_stored(a), c});
    device.synchronize();
    if (grid.world.max(clock.seconds()) > enough_seconds) break;
  }
  return size;
}

/// The calls in `matmuls` take turns.
double best_rate(const parallel::Grid& grid, DType precision, Index size, int tries,
                 const std::vector<decltype(&matmul)>& matmuls) {
  const Device& device = grid.device;
  const Tensor values = device.empty(size, size), c = device.empty(size, size, precision);
  fill_normal(device, 0, 1, 0, size, values);
  const Tensor a = converted(device, values, precision);
  double best = 0;
  for (int round = 0; round < tries; ++round) {
    device.synchronize();
    const Stopwatch clock;
    matmuls[round % matmuls.size()](device, {as_stored(a), as_stored(a), c});
    device.synchronize();
    double rate = static_cast<double>(2 * size * size * size) / clock.seconds();
    grid.world.all_reduce(std::span(&rate, 1));
    best = std::max(best, rate);
  }
  return best;
}

/// In TFLOP/s without sparsity, from NVIDIA's data sheets, or zero for another device.
double advertised_tflops(const deck::Config& config) {
  struct Gpu {
    const char* name;
    double fp32, half;
  };
  // The first name that matches counts. A plain H100 or H200 is the SXM board.
  constexpr std::array gpus{Gpu{"H100 PCIe", 51, 756}, Gpu{"H100 NVL", 60, 835},
                            Gpu{"H200 NVL", 60, 835},  Gpu{"H100", 67, 989},
                            Gpu{"H200", 67, 989},      Gpu{"A100-", 19.5, 312},
                            Gpu{"A100 ", 19.5, 312}};
  const std::string device = Runtime::description();
  for (const auto& [name, fp32, half] : gpus) {
    if (device.find(name) == std::string::npos) continue;
    if (config.model.precision != DType::f32) return half;
    return config.compute.fast_paths.tf32 ? half / 2 : fp32;
  }
  return 0;
}

}  // namespace

double measure_roof(const parallel::Grid& grid, DType precision) {
  const Index size = Runtime::uses_gpu() ? timeable_size(grid, precision, 0.05) : 2048;
  return best_rate(grid, precision, size, 12, {matmul, library_matmul});
}

PeakRate find_peak_rate(const deck::Config& config, const parallel::Grid& grid) {
  if (const double given = config.compute.peak_tflops; given > 0)
    return {1e12 * given * grid.world.size(), "compute.peak_tflops"};
  std::array advertised{1e12 * advertised_tflops(config)};
  const bool is_known = grid.world.max(advertised[0] > 0 ? 0 : 1) == 0;
  grid.world.all_reduce(advertised);
  if (is_known) return {advertised[0], "as advertised"};
  const DType precision = config.model.precision;
  const Index size = timeable_size(grid, precision, 0.0005);
  return {best_rate(grid, precision, size, 4, {matmul}), "measured on a matmul"};
}

}  // namespace proa::train
