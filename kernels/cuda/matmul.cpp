// cuBLAS is column-major, so it sees each of our matrices as its transpose, and c = a b reads as
// c' = b' a': the same operations with the factors swapped. Our bias then runs down its columns.
#include <cublasLt.h>

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "kernels/ops/elementwise.hpp"
#include "kernels/ops/matmul_paths.hpp"

namespace proa::cuda {
namespace {

constexpr std::uint64_t workspace_bytes = 32 << 20;
/// Token counts vary, so shapes keep coming.
constexpr std::size_t most_plans = 1 << 14;

void check(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(std::string(call) + " failed: " + cublasLtGetStatusString(status));
}

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cublasStatus_t (*)(Handle)>;

// Never destroyed: by the time statics are, CUDA may have shut down.
cublasLtHandle_t library() {
  static cublasLtHandle_t handle = nullptr;
  if (!handle) check(cublasLtCreate(&handle), "cublasLtCreate");
  return handle;
}

cudaDataType_t data_type(DType type) {
  if (type == DType::bf16) return CUDA_R_16BF;
  return type == DType::f16 ? CUDA_R_16F : CUDA_R_32F;
}

/// In bytes, of every row, up to the 256 that cuBLAS assumes unless it is told otherwise.
std::uint32_t alignment_of(const Tensor& matrix) {
  const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(matrix.device_address()) |
                              matrix.stride() * bytes_of(matrix.type()) | 256U;
  return bits & -bits;
}

Owned<cublasLtMatrixLayout_t> layout_of(const Tensor& matrix) {
  cublasLtMatrixLayout_t layout = nullptr;
  check(cublasLtMatrixLayoutCreate(&layout, data_type(matrix.type()), matrix.columns(),
                                   matrix.rows(), matrix.stride()),
        "cublasLtMatrixLayoutCreate");
  return {layout, cublasLtMatrixLayoutDestroy};
}

/// The descriptors of one shape, and the algorithm that cuBLAS prefers for it. Here the bias has
/// the type of the result, as cuBLAS wants, and is aligned to 256 bytes.
class Plan {
 public:
  Plan(const Matmul& product, bool tf32)
      : first_(layout_of(product.b.matrix)),
        second_(layout_of(product.a.matrix)),
        result_(layout_of(product.c)),
        operation_(nullptr, cublasLtMatmulDescDestroy) {
    cublasLtMatmulDesc_t operation = nullptr;
    check(cublasLtMatmulDescCreate(
              &operation, tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F),
          "cublasLtMatmulDescCreate");
    operation_.reset(operation);
    set<std::int32_t>(CUBLASLT_MATMUL_DESC_TRANSA,
                      product.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    set<std::int32_t>(CUBLASLT_MATMUL_DESC_TRANSB,
                      product.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    if (product.bias) {
      set<std::uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
      set<const void*>(CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.bias.device_address());
    }
    choose_algorithm(product);
  }

  /// Returns false, having done nothing, if cuBLAS has no kernel for the shape. It sometimes says
  /// so only now, although its heuristic offered one.
  bool try_to_run(const Device& device, const Matmul& product) {
    if (!algorithm_) return false;
    if (product.bias)
      set<const void*>(CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.bias.device_address());
    const float alpha = 1, beta = product.write == Write::add ? 1 : 0;
    const Tensor workspace = device.empty(1, workspace_bytes / sizeof(float));
    void* c = product.c.device_address();
    const cublasStatus_t status = cublasLtMatmul(
        library(), operation_.get(), &alpha, product.b.matrix.device_address(), first_.get(),
        product.a.matrix.device_address(), second_.get(), &beta, c, result_.get(), c, result_.get(),
        &algorithm_.value(), workspace.device_address(), workspace_bytes,
        static_cast<cudaStream_t>(device.stream()));
    if (status == CUBLAS_STATUS_NOT_SUPPORTED)
      algorithm_.reset();
    else
      check(status, "cublasLtMatmul");
    return algorithm_.has_value();
  }

 private:
  template <class Value>
  void set(cublasLtMatmulDescAttributes_t attribute, Value value) {
    check(cublasLtMatmulDescSetAttribute(operation_.get(), attribute, &value, sizeof value),
          "cublasLtMatmulDescSetAttribute");
  }

  // The first of the heuristic's list, never the fastest by a clock, so that runs repeat.
  void choose_algorithm(const Matmul& product) {
    cublasLtMatmulPreference_t preference = nullptr;
    check(cublasLtMatmulPreferenceCreate(&preference), "cublasLtMatmulPreferenceCreate");
    const Owned<cublasLtMatmulPreference_t> owned(preference, cublasLtMatmulPreferenceDestroy);
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      check(cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof value),
            "cublasLtMatmulPreferenceSetAttribute");
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
    // The other schemes add the parts of a split sum in the result's own, maybe narrow, type.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
           std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(product.b.matrix));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(product.a.matrix));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(product.c));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(product.c));
    cublasLtMatmulHeuristicResult_t best{};
    int found = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(library(), operation_.get(), first_.get(), second_.get(),
                                       result_.get(), result_.get(), preference, 1, &best, &found);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return;
    check(status, "cublasLtMatmulAlgoGetHeuristic");
    if (found > 0) algorithm_ = best.algo;
  }

  Owned<cublasLtMatrixLayout_t> first_, second_, result_;
  Owned<cublasLtMatmulDesc_t> operation_;
  std::optional<cublasLtMatmulAlgo_t> algorithm_;
};

Plan& plan_for(const Device& device, const Matmul& product) {
  using FactorKey = std::array<Index, 6>;
  const auto key_of = [](const MatmulOperand& factor) {
    const Tensor& matrix = factor.matrix;
    return FactorKey{matrix.rows(),        matrix.columns(),
                     matrix.stride(),      static_cast<Index>(matrix.type()),
                     alignment_of(matrix), factor.transposed};
  };
  const bool tf32 = device.fast_paths().tf32 && product.a.matrix.type() == DType::f32;
  const std::tuple key{key_of(product.a), key_of(product.b), key_of(as_stored(product.c)),
                       bool(product.bias), tf32};
  static auto& plans = *new std::map<std::remove_const_t<decltype(key)>, Plan>;  // as `library`
  if (plans.size() >= most_plans) plans.clear();
  return plans.try_emplace(key, product, tf32).first->second;
}

/// The bias as a `Plan` needs it. That takes a launch only if the caller has no such copy.
Tensor epilogue_bias(const Device& device, const Matmul& product) {
  for (const Tensor& bias : {product.bias, product.cast_bias}) {
    const bool aligned = reinterpret_cast<std::uintptr_t>(bias.device_address()) % 256 == 0;
    if (bias && aligned && bias.type() == product.c.type()) return bias;
  }
  Tensor cast = device.empty(1, product.bias.columns(), product.c.type());
  copy(device, product.bias, cast);
  return cast;
}

}  // namespace

void matmul(const Device& device, const Matmul& product) {
  Matmul lowered = product;
  if (product.bias) {
    lowered.bias = epilogue_bias(device, product);
    if (plan_for(device, lowered).try_to_run(device, lowered)) return;
    lowered.bias = {};
  }
  if (plan_for(device, lowered).try_to_run(device, lowered)) {
    if (product.bias) add_bias(device, product.bias, product.c);
    return;
  }
  if (product.a.matrix.type() == DType::f32)
    throw std::runtime_error(
        "cuBLASLt has no kernel for an fp32 product; compute.fast_matmul=false avoids it");
  // Oddly aligned 16-bit rows may have no kernel of their own.
  matmul_in_fp32(device, product, cuda::matmul);
}

}  // namespace proa::cuda
