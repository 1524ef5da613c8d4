#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "kernels/runtime/pool.hpp"
#include "kernels/runtime/tensor.hpp"

namespace proa {

/// Which operations use their tuned kernels. Each tuned kernel has a portable twin: a plain
/// implementation that computes the same thing on any device.
struct FastPaths {
  bool matmul = true;
  bool attention = true;
  /// Lets a GPU run fp32 matmuls in TF32, which rounds the operands to 10 bits of mantissa.
  bool tf32 = false;
  /// The CUDA kernels for norms, activations, the loss, the optimisers and the like.
  bool fused_kernels = true;
};

/// Where kernels run and tensors live. A light handle; `Runtime` owns what is behind it.
class Device {
 public:
  explicit Device(Pool& pool) : pool_(&pool) {}

  Device with(const FastPaths& paths) const;
  Device portable() const {
    return with({.matmul = false, .attention = false, .tf32 = false, .fused_kernels = false});
  }
  const FastPaths& fast_paths() const { return fast_paths_; }

  /// Returns an uninitialised tensor from the memory pool.
  Tensor empty(Index rows, Index columns, DType type = DType::f32) const;
  Tensor empty_like(const Tensor& other) const;
  Tensor zeros(Index rows, Index columns, DType type = DType::f32) const;
  /// Returns zeros in an allocation of exactly this size, which the pool neither rounds up nor
  /// caches. Use it for tensors that last for the whole run.
  Tensor reserve(Index rows, Index columns, DType type = DType::f32) const;

  Tensor upload(const std::vector<float>& values, Index columns) const;
  Tensor upload(const std::vector<std::int32_t>& values, Index columns) const;
  /// The values of any floating tensor or view, row by row.
  std::vector<float> download(const Tensor& tensor) const;
  /// These copy the bytes of a contiguous tensor. The host buffer may be used as soon as they
  /// return.
  void copy_to_host(const Tensor& from, void* to) const;
  void copy_from_host(const void* from, const Tensor& to) const;

  /// Waits for all queued work.
  void synchronize() const;
  /// The CUDA stream that orders all work; null on the CPU.
  void* stream() const;
  const MemoryUse& memory() const { return pool_->use(); }

 private:
  Pool* pool_;
  FastPaths fast_paths_;
};

/// Starts and stops the back end. It outlives every tensor, and a process has at most one.
class Runtime {
 public:
  /// `local_rank` is the process's rank within its node, and picks the GPU.
  Runtime(int threads, int local_rank);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  Device device() const { return Device(*pool_); }

  /// Whether this build computes on GPUs.
  static bool uses_gpu();
  /// The bytes of memory on this rank's GPU, or in a CPU build on the whole node.
  static Index total_memory();
  /// The back end and its fast paths, such as "Kokkos OpenMP, oneDNN, AVX-512".
  static std::string description();

 private:
  /// Returns the GPU's index, or -1 in a CPU build. A GPU build throws if there is no GPU.
  static int choose_gpu(int local_rank);

  std::unique_ptr<Pool> pool_;
};

}  // namespace proa
