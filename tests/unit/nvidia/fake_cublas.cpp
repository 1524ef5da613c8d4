#include "fake_cublas.hpp"

#include <cublasLt.h>

#include <cstring>
#include <map>

#include "kernels/portable/storage.hpp"

using proa::testing::fake_cublas;

namespace {

struct Layout {
  cudaDataType type;
  std::int64_t rows, columns, leading;

  template <class Body>
  void at(const void* data, std::int64_t row, std::int64_t column, const Body& body) const {
    void* bytes = const_cast<void*>(data);
    const std::int64_t index = row + column * leading;
    if (type == CUDA_R_16BF) return body(static_cast<proa::portable::Bf16*>(bytes)[index]);
    if (type == CUDA_R_16F) return body(static_cast<proa::portable::F16*>(bytes)[index]);
    body(static_cast<float*>(bytes)[index]);
  }

  float read(const void* data, std::int64_t row, std::int64_t column, bool turned = false) const {
    float value = 0;
    at(data, turned ? column : row, turned ? row : column, [&](auto& held) { value = held; });
    return value;
  }
};

/// A description or a preference. It takes only the sizes that cublasLt.h gives for an attribute.
struct Attributes {
  std::map<int, std::uint64_t> values;
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;

  cublasStatus_t set(int attribute, const void* value, std::size_t size, bool wide) {
    if (size != (wide ? 8 : 4)) return CUBLAS_STATUS_INVALID_VALUE;
    std::memcpy(&(values[attribute] = 0), value, size);
    return CUBLAS_STATUS_SUCCESS;
  }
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

}  // namespace

const char* cublasLtGetStatusString(cublasStatus_t /*status*/) { return "the fake refused"; }
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return create(handle, 0); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  const Layout made{type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading};
  return leading < made.rows ? CUBLAS_STATUS_INVALID_VALUE : create(layout, made);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation,
                                        cublasComputeType_t compute, cudaDataType_t scale) {
  const bool in_fp32 = compute == CUBLAS_COMPUTE_32F || compute == CUBLAS_COMPUTE_32F_FAST_TF32;
  if (!in_fp32 || scale != CUDA_R_32F) return CUBLAS_STATUS_NOT_SUPPORTED;
  return create(operation, Attributes{.compute = compute});
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return create(preference, Attributes{});
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t it) {
  return destroy<Layout>(it);
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t it) {
  return destroy<Attributes>(it);
}
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t it) {
  return destroy<Attributes>(it);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t size) {
  return behind<Attributes>(operation).set(attribute, value, size,
                                           attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, size_t size) {
  return behind<Attributes>(preference)
      .set(attribute, value, size, attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES);
}

// The algorithm that it returns needs all the alignment and workspace that it was promised.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a_layout,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t preference, int,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int* found) {
  ++fake_cublas.heuristic_calls;
  const bool biased = behind<Attributes>(operation).values.contains(CUBLASLT_MATMUL_DESC_EPILOGUE);
  if (biased && !fake_cublas.can_fuse_bias) return CUBLAS_STATUS_NOT_SUPPORTED;
  auto& promised = behind<Attributes>(preference).values;
  for (int i = 0; i < 4; ++i)
    results[0].algo.data[i] =
        promised.try_emplace(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES + i, 256).first->second;
  results[0].algo.data[4] = promised[CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES];
  *found = fake_cublas.has_narrow_kernels || behind<Layout>(a_layout).type == CUDA_R_32F ? 1 : 0;
  return CUBLAS_STATUS_SUCCESS;
}

// d = alpha op(a) op(b) + beta c + bias, with one bias for each row of d.
cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                              cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              size_t workspace_bytes, cudaStream_t) {
  auto asked = behind<Attributes>(operation);
  const Layout left = behind<Layout>(a_layout), right = behind<Layout>(b_layout);
  const Layout result = behind<Layout>(d_layout);
  const bool turn_a = asked.values[CUBLASLT_MATMUL_DESC_TRANSA] == CUBLAS_OP_T;
  const bool turn_b = asked.values[CUBLASLT_MATMUL_DESC_TRANSB] == CUBLAS_OP_T;
  const std::int64_t depth = turn_a ? left.rows : left.columns;
  bool valid = result.rows == (turn_a ? left.columns : left.rows) &&
               result.columns == (turn_b ? right.rows : right.columns) &&
               depth == (turn_b ? right.columns : right.rows) && left.type == right.type &&
               workspace_bytes >= algorithm->data[4];
  const void* addresses[] = {a, b, c, d, workspace};
  for (int i = 0; i < 5; ++i)
    valid &=
        reinterpret_cast<std::uintptr_t>(addresses[i]) % (i < 4 ? algorithm->data[i] : 256) == 0;
  if (!valid) return CUBLAS_STATUS_INVALID_VALUE;

  const void* bias = nullptr;
  if (asked.values[CUBLASLT_MATMUL_DESC_EPILOGUE] == CUBLASLT_EPILOGUE_BIAS)
    std::memcpy(&bias, &asked.values[CUBLASLT_MATMUL_DESC_BIAS_POINTER], sizeof bias);
  fake_cublas.fused_biases += bias ? 1 : 0;
  fake_cublas.tf32_products += asked.compute == CUBLAS_COMPUTE_32F_FAST_TF32 ? 1 : 0;
  const float kept = *static_cast<const float*>(beta);
  for (std::int64_t j = 0; j < result.columns; ++j) {
    for (std::int64_t i = 0; i < result.rows; ++i) {
      float sum = 0;
      for (std::int64_t k = 0; k < depth; ++k)
        sum += left.read(a, i, k, turn_a) * right.read(b, k, j, turn_b);
      sum = *static_cast<const float*>(alpha) * sum + (bias ? result.read(bias, i, 0) : 0);
      if (kept != 0) sum += kept * behind<Layout>(c_layout).read(c, i, j);
      result.at(d, i, j, [&](auto& held) { held = sum; });
    }
  }
  return CUBLAS_STATUS_SUCCESS;
}
