#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "kernels/runtime/pool.hpp"
#include "kernels/runtime/tensor.hpp"

namespace proa {

/// Which operations use their tuned kernels rather than their portable twins.
struct FastPaths {
  bool matmul = true;
  bool attention = true;
  /// Lets a GPU round the factors of fp32 products to 10 bits of fraction.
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

  /// Uninitialised, from the pool.
  Tensor empty(Index rows, Index columns, DType type = DType::f32) const;
  Tensor empty_like(const Tensor& other) const;
  Tensor zeros(Index rows, Index columns, DType type = DType::f32) const;
  /// Zeros of exactly this size, for what lives as long as the run.
  Tensor reserve(Index rows, Index columns, DType type = DType::f32) const;

  Tensor upload(const std::vector<float>& values, Index columns) const;
  Tensor upload(const std::vector<std::int32_t>& values, Index columns) const;
  /// The values of any floating tensor or view, row by row.
  std::vector<float> download(const Tensor& tensor) const;
  /// Raw copies of a contiguous tensor. The host is free to use its side when they return.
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
  /// `local_rank` is the process's number on its node, and picks the GPU.
  Runtime(int threads, int local_rank);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  Device device() const { return Device(*pool_); }

  /// Whether this build computes on GPUs.
  static bool uses_gpu();
  /// In bytes: of this rank's GPU, or of the node.
  static Index total_memory();
  /// The back end and its fast paths, such as "Kokkos OpenMP, oneDNN, AVX-512".
  static std::string description();

 private:
  /// Throws if this build needs one and there is none. -1 in a CPU build.
  static int choose_gpu(int local_rank);

  std::unique_ptr<Pool> pool_;
};

}  // namespace proa
