#include "checkpoint/host_buffer.hpp"

#include <sys/mman.h>

#include <new>

namespace proa::checkpoint {

float* HostBuffer::at_least(Index floats) {
  if (floats <= size_) return values_.get();
  constexpr Index huge_page = 2 << 20;
  const Index bytes = divide_up(floats * bytes_of(DType::f32), huge_page) * huge_page;
  size_ = 0;
  values_.reset();
  values_.reset(static_cast<float*>(std::aligned_alloc(huge_page, bytes)));
  if (!values_) throw std::bad_alloc();
  madvise(values_.get(), bytes, MADV_HUGEPAGE);  // a refusal only costs speed
  size_ = bytes / bytes_of(DType::f32);
  return values_.get();
}

void HostBuffer::touch() const {
  constexpr Index floats_a_page = 1024;
  for (Index i = 0; i < size_; i += floats_a_page) values_.get()[i] = 0;
}

}  // namespace proa::checkpoint
