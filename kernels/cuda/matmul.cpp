#include <cublasLt.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "kernels/elementwise.hpp"
#include "kernels/matmul_paths.hpp"

namespace proa::cuda {
namespace {

constexpr Index workspace_bytes = Index{32} << 20;
constexpr Index workspace_alignment = 256;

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

cudaDataType_t data_type(Element type) {
  if (type == Element::bf16) return CUDA_R_16BF;
  return type == Element::f16 ? CUDA_R_16F : CUDA_R_32F;
}

/// cuBLAS is column-major, so it sees each of our matrices as its transpose.
Owned<cublasLtMatrixLayout_t> layout_of(const Tensor& matrix) {
  cublasLtMatrixLayout_t layout = nullptr;
  check(cublasLtMatrixLayoutCreate(&layout, data_type(matrix.type()), matrix.columns(),
                                   matrix.rows(), matrix.stride()),
        "cublasLtMatrixLayoutCreate");
  return {layout, cublasLtMatrixLayoutDestroy};
}

Owned<cublasLtMatmulDesc_t> product_of(const Factor& first, const Factor& second) {
  cublasLtMatmulDesc_t product = nullptr;
  check(cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F),
        "cublasLtMatmulDescCreate");
  Owned<cublasLtMatmulDesc_t> owned(product, cublasLtMatmulDescDestroy);
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, const Factor& factor) {
    const std::int32_t operation = factor.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    check(cublasLtMatmulDescSetAttribute(product, attribute, &operation, sizeof operation),
          "cublasLtMatmulDescSetAttribute");
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, first);
  set(CUBLASLT_MATMUL_DESC_TRANSB, second);
  return owned;
}

}  // namespace

// Column-major, c = a b reads as c' = b' a': the same operations, with the factors swapped.
void matmul(const Device& device, const Product& asked) {
  const auto& [a, b, c, write, bias] = asked;
  const auto product = product_of(b, a);
  const auto first = layout_of(b.matrix), second = layout_of(a.matrix), result = layout_of(c);
  const float alpha = 1, beta = write == Write::add ? 1 : 0;

  const Tensor scratch = device.empty(1, workspace_bytes / bytes_of(Element::f32));
  void* workspace = scratch.device_address();
  std::size_t room = workspace_bytes;
  std::align(workspace_alignment, 1, workspace, room);

  check(cublasLtMatmul(library(), product.get(), &alpha, b.matrix.device_address(), first.get(),
                       a.matrix.device_address(), second.get(), &beta, c.device_address(),
                       result.get(), c.device_address(), result.get(), nullptr, workspace, room,
                       static_cast<cudaStream_t>(device.stream())),
        "cublasLtMatmul");
  if (bias) add_bias(device, bias, c);
}

}  // namespace proa::cuda
