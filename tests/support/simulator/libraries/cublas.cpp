// cuBLASLt, by its documented meaning. This says nothing of which kernels the real one offers.
#include <cublasLt.h>

#include <bit>
#include <cstring>
#include <map>
#include <vector>

#include "support/simulator/device_memory.hpp"
#include "support/simulator/half.hpp"
#include "support/simulator/launch_log.hpp"
#include "support/simulator/settings.hpp"

using namespace proa::simulator;

namespace {

/// Of a column-major matrix.
struct Layout {
  cudaDataType type;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t leading;

  std::int64_t element_bytes() const { return type == CUDA_R_32F ? 4 : 2; }
  double bytes() const { return static_cast<double>(rows * columns * element_bytes()); }
  HalfFormat format() const { return type == CUDA_R_16BF ? HalfFormat::bf16 : HalfFormat::f16; }

  std::byte* column(DeviceOperation& operation, const void* data, std::int64_t j, Use use) const {
    return operation.access(address_of(data) + j * leading * element_bytes(),
                            rows * element_bytes(), use);
  }

  /// As dense column-major fp32, transposed if asked.
  std::vector<float> read(DeviceOperation& operation, const void* data, bool transposed) const {
    std::vector<float> values(rows * columns);
    for (std::int64_t j = 0; j < columns; ++j) {
      const void* stored = column(operation, data, j, Use::read);
      for (std::int64_t i = 0; i < rows; ++i)
        values[transposed ? i * columns + j : j * rows + i] =
            type == CUDA_R_32F ? static_cast<const float*>(stored)[i]
                               : widen(static_cast<const std::uint16_t*>(stored)[i], format());
    }
    return values;
  }

  void write(DeviceOperation& operation, void* data, const std::vector<float>& values) const {
    for (std::int64_t j = 0; j < columns; ++j) {
      void* stored = column(operation, data, j, Use::write);
      if (type == CUDA_R_32F) std::memcpy(stored, &values[j * rows], rows * sizeof(float));
      for (std::int64_t i = 0; i < rows && type != CUDA_R_32F; ++i)
        static_cast<std::uint16_t*>(stored)[i] = narrow(values[j * rows + i], format());
    }
  }
};

/// A product's description, or a preference. It takes only the sizes that cublasLt.h documents.
struct Attributes {
  std::map<int, std::uint64_t> values;
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;

  cublasStatus_t set(int attribute, const void* value, std::size_t bytes, bool is_64_bit) {
    if (bytes != (is_64_bit ? 8 : 4)) return CUBLAS_STATUS_INVALID_VALUE;
    values[attribute] = 0;
    std::memcpy(&values[attribute], value, bytes);
    return CUBLAS_STATUS_SUCCESS;
  }

  std::uint64_t get(int attribute, std::uint64_t otherwise = 0) const {
    return values.contains(attribute) ? values.at(attribute) : otherwise;
  }

  bool has_bias() const { return get(CUBLASLT_MATMUL_DESC_EPILOGUE) == CUBLASLT_EPILOGUE_BIAS; }
};

/// What the heuristic returns. It needs all the alignment and workspace that it was promised.
struct Algorithm {
  std::uint64_t alignments[4];
  std::uint64_t workspace_bytes;
};

template <class Ours, class Handle>
Ours& behind(Handle handle) {
  return *reinterpret_cast<Ours*>(handle);
}

template <class Handle, class Ours>
cublasStatus_t create(Handle* handle, const Ours& ours) {
  *handle = reinterpret_cast<Handle>(new Ours(ours));
  return CUBLAS_STATUS_SUCCESS;
}

template <class Ours, class Handle>
cublasStatus_t destroy(Handle handle) {
  delete &behind<Ours>(handle);
  return CUBLAS_STATUS_SUCCESS;
}

/// sums[rows, columns] += alpha * a[rows, depth] b[depth, columns], all dense and column-major.
void add_product(float alpha, const std::vector<float>& a, const std::vector<float>& b,
                 std::int64_t depth, std::vector<float>& sums) {
  const std::int64_t rows = std::ssize(a) / depth, columns = std::ssize(b) / depth;
  for (std::int64_t j = 0; j < columns; ++j) {
    for (std::int64_t k = 0; k < depth; ++k) {
      const float factor = alpha * b[j * depth + k];
#pragma omp simd
      for (std::int64_t i = 0; i < rows; ++i) sums[j * rows + i] += a[k * rows + i] * factor;
    }
  }
}

}  // namespace

const char* cublasLtGetStatusString(cublasStatus_t /*status*/) { return "an invalid value"; }

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return create(handle, 0); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  const Layout made{type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading};
  return leading < made.rows ? CUBLAS_STATUS_INVALID_VALUE : create(layout, made);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* description,
                                        cublasComputeType_t compute, cudaDataType_t scale) {
  const bool in_fp32 = compute == CUBLAS_COMPUTE_32F || compute == CUBLAS_COMPUTE_32F_FAST_TF32;
  if (!in_fp32 || scale != CUDA_R_32F) return CUBLAS_STATUS_NOT_SUPPORTED;
  return create(description, Attributes{.compute = compute});
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return create(preference, Attributes{});
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return destroy<Layout>(layout);
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t description) {
  return destroy<Attributes>(description);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy<Attributes>(preference);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t description,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  return behind<Attributes>(description)
      .set(attribute, value, bytes, attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, size_t bytes) {
  return behind<Attributes>(preference)
      .set(attribute, value, bytes, attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t description,
                                              cublasLtMatrixLayout_t a_layout,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t preference, int,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int* found) {
  ++statistics().cublas_heuristic_calls;
  if (behind<Attributes>(description).has_bias() && !settings().cublas_fuses_bias)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  const auto& promised = behind<Attributes>(preference);
  Algorithm algorithm{.workspace_bytes = promised.get(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)};
  for (int matrix = 0; matrix < 4; ++matrix)
    algorithm.alignments[matrix] =
        promised.get(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES + matrix, 256);
  std::memcpy(&results[0].algo, &algorithm, sizeof algorithm);
  *found = settings().cublas_has_16_bit_kernels || behind<Layout>(a_layout).type == CUDA_R_32F;
  return CUBLAS_STATUS_SUCCESS;
}

// d = alpha op(a) op(b) + beta c + bias. The bias has d's type, and one value for each of its rows.
cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t description, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                              cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* chosen,
                              void* workspace, size_t workspace_bytes, cudaStream_t stream) {
  const auto& asked = behind<Attributes>(description);
  const Layout &left = behind<Layout>(a_layout), &right = behind<Layout>(b_layout);
  const Layout& result = behind<Layout>(d_layout);
  const bool transpose_a = asked.get(CUBLASLT_MATMUL_DESC_TRANSA) == CUBLAS_OP_T;
  const bool transpose_b = asked.get(CUBLASLT_MATMUL_DESC_TRANSB) == CUBLAS_OP_T;
  const std::int64_t depth = transpose_a ? left.rows : left.columns;
  const void* bias = std::bit_cast<const void*>(asked.get(CUBLASLT_MATMUL_DESC_BIAS_POINTER));
  Algorithm algorithm{};
  std::memcpy(&algorithm, chosen, sizeof algorithm);

  bool valid = result.rows == (transpose_a ? left.columns : left.rows) &&
               result.columns == (transpose_b ? right.rows : right.columns) &&
               depth == (transpose_b ? right.columns : right.rows) && left.type == right.type &&
               workspace_bytes >= algorithm.workspace_bytes && address_of(workspace) % 256 == 0 &&
               address_of(bias) % 16 == 0;
  const void* matrices[] = {a, b, c, d};
  for (int matrix = 0; matrix < 4; ++matrix)
    valid &= address_of(matrices[matrix]) % algorithm.alignments[matrix] == 0;
  if (!valid) return CUBLAS_STATUS_INVALID_VALUE;
  if (settings().cublas_refuses_16_bit_launches && left.type != CUDA_R_32F)
    return CUBLAS_STATUS_NOT_SUPPORTED;

  const float c_factor = *static_cast<const float*>(beta);
  statistics().cublas_fused_biases += asked.has_bias();
  statistics().cublas_tf32_products += asked.compute == CUBLAS_COMPUTE_32F_FAST_TF32;
  log_launch("cublasLtMatmul",
             {.tensor_core_flops = static_cast<double>(2 * result.rows * result.columns * depth),
              .bytes = left.bytes() + right.bytes() + result.bytes() * (c_factor != 0 ? 2 : 1)});
  if (settings().only_counts()) return CUBLAS_STATUS_SUCCESS;

  DeviceOperation operation(stream, "cublasLtMatmul");
  std::vector<float> sums(result.rows * result.columns);
  add_product(*static_cast<const float*>(alpha), left.read(operation, a, transpose_a),
              right.read(operation, b, transpose_b), depth, sums);
  if (c_factor != 0) {
    const std::vector<float> old = behind<Layout>(c_layout).read(operation, c, false);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += c_factor * old[i];
  }
  if (asked.has_bias()) {
    const auto shifts = Layout{result.type, result.rows, 1, 0}.read(operation, bias, false);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += shifts[i % shifts.size()];
  }
  result.write(operation, d, sums);
  return CUBLAS_STATUS_SUCCESS;
}
