// Megatron's PREFIX.bin holds token ids back to back. Its PREFIX.idx holds a header, each
// sentence's size and byte offset, and the first sentence of each document.
#pragma once

#include <array>
#include <string_view>

#include "kernels/runtime/tensor.hpp"

namespace proa::data::index_format {

constexpr std::string_view magic{"MMIDIDX\0\0", 9};
constexpr Index header_bytes = 34;

enum TypeCode { u8 = 1, i8 = 2, i16 = 3, i32 = 4, i64 = 5, u16 = 8 };
/// The bytes per token for each type code. The floating-point codes have zero.
constexpr std::array<Index, 9> bytes_by_code{0, 1, 1, 2, 4, 8, 0, 0, 2};

}  // namespace proa::data::index_format
