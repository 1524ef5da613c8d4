#include <dnnl.h>

#include <stdexcept>
#include <string>

#include "kernels/matmul_paths.hpp"

namespace proa::cpu {

void matmul(const Factor& a, const Factor& b, const Tensor& c, Write write) {
  const auto data = [](const Tensor& tensor) {
    return static_cast<float*>(tensor.device_address());
  };
  const dnnl_status_t status =
      dnnl_sgemm(a.transposed ? 'T' : 'N', b.transposed ? 'T' : 'N', c.rows(), c.columns(),
                 a.columns(), 1.0F, data(a.matrix), a.matrix.stride(), data(b.matrix),
                 b.matrix.stride(), write == Write::add ? 1.0F : 0.0F, data(c), c.stride());
  if (status != dnnl_success)
    throw std::runtime_error("oneDNN's matrix product failed, status " + std::to_string(status));
}

}  // namespace proa::cpu
