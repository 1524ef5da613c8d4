#include <dnnl.hpp>

#include "kernels/cpu/vector_level.hpp"
#include "kernels/ops/matmul_paths.hpp"

namespace proa::onednn {
namespace {

using Memory = dnnl::memory;

Memory::desc layout_of(const MatmulOperand& factor) {
  const Tensor& matrix = factor.matrix;
  return {{factor.rows(), factor.columns()},
          matrix.type() == DType::bf16 ? Memory::data_type::bf16 : Memory::data_type::f32,
          factor.transposed ? Memory::dims{1, matrix.stride()} : Memory::dims{matrix.stride(), 1}};
}

}  // namespace

bool is_native(DType type) {
#ifdef __x86_64__
  return type == DType::bf16 && cpu::vector_level() == cpu::VectorLevel::avx512 &&
         __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

// oneDNN keeps the code that it generates for a shape, so describing the product again is cheap.
void matmul(const Device& device, const Matmul& product) {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::primitive_attr settings;
  settings.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  if (product.write == Write::add) {
    dnnl::post_ops afterwards;
    afterwards.append_sum(1.0F);
    settings.set_post_ops(afterwards);
  }
  const Memory::desc a = layout_of(product.a), b = layout_of(product.b);
  const Memory::desc c = layout_of(as_stored(product.c));
  const Memory::desc bias = product.bias ? layout_of(as_stored(product.bias)) : Memory::desc();
#if DNNL_VERSION_MAJOR < 3
  const dnnl::matmul::primitive_desc plan({a, b, bias, c}, settings, engine);
#else
  const dnnl::matmul::primitive_desc plan(engine, a, b, bias, c, settings);
#endif
  const Tensor scratch =
      device.empty(1, static_cast<Index>(plan.scratchpad_desc().get_size() / sizeof(float)) + 1);
  const auto at = [](const Memory::desc& layout, const Tensor& tensor) {
    return Memory(layout, engine, tensor.device_address());
  };
  std::unordered_map<int, Memory> arguments{
      {DNNL_ARG_SRC, at(a, product.a.matrix)},
      {DNNL_ARG_WEIGHTS, at(b, product.b.matrix)},
      {DNNL_ARG_DST, at(c, product.c)},
      {DNNL_ARG_SCRATCHPAD, at(plan.scratchpad_desc(), scratch)}};
  if (product.bias) arguments.emplace(DNNL_ARG_BIAS, at(bias, product.bias));
  dnnl::stream stream(engine);
  dnnl::matmul(plan).execute(stream, arguments);
  stream.wait();
}

}  // namespace proa::onednn
