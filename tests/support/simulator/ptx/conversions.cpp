// Moves between registers, and conversions between types.
#include <cmath>
#include <limits>
#include <optional>

#include "support/simulator/half.hpp"
#include "support/simulator/ptx/statement.hpp"

namespace proa::simulator {
namespace {

using U16 = std::uint16_t;
using U32 = std::uint32_t;

/// `mov.b32 {low, high}, whole`, or the same with 64 bits.
template <class Whole, class Half>
Action split_halves(const Statement& statement) {
  const Register whole = statement.operands[2];
  const Action low = lanewise<Half, Whole>({.operands = {statement.operands[0], whole}},
                                           [](Whole bits) { return bits; });
  const Action high = lanewise<Half, Whole>({.operands = {statement.operands[1], whole}},
                                            [](Whole bits) { return bits >> (8 * sizeof(Half)); });
  return [=](Warp& warp, LaneMask lanes) {
    low(warp, lanes);
    high(warp, lanes);
  };
}

template <class Whole, class Half>
Action move_halves(const Statement& statement) {
  if (statement.starts_with_list) return split_halves<Whole, Half>(statement);
  return lanewise<Whole, Half, Half>(
      statement, [](Whole low, Whole high) { return high << (8 * sizeof(Half)) | low; });
}

Action move(Statement& statement) {
  const std::string& type = statement.types.at(0);
  if (statement.operands.size() == 3)
    return type == "b64" ? move_halves<std::uint64_t, U32>(statement)
                         : move_halves<U32, U16>(statement);
  return with_type(type, [&]<class T>(T) { return lanewise<T, T>(statement, std::identity()); });
}

std::optional<HalfFormat> half_format(const std::string& type) {
  if (type.starts_with("bf16")) return HalfFormat::bf16;
  if (type.starts_with("f16")) return HalfFormat::f16;
  return std::nullopt;
}

Action convert_to_half(Statement& statement, HalfFormat format) {
  if (!statement.take("rn") || statement.types[1] != "f32") unsupported();
  if (!statement.types[0].ends_with("x2"))
    return lanewise<U16, float>(statement, [=](float value) { return narrow(value, format); });
  // The first operand goes to the upper half.
  return lanewise<U32, float, float>(statement, [=](float upper, float lower) {
    return U32{narrow(upper, format)} << 16U | narrow(lower, format);
  });
}

/// A floating value is rounded to a whole number if the statement says so. On its way to an integer
/// type it saturates, and a NaN becomes zero.
template <class To, class From>
Action convert_floating(Statement& statement) {
  using Rounding = long double (*)(long double);
  Rounding round = [](long double value) { return value; };
  if (statement.take("rni")) round = rintl;
  if (statement.take("rzi")) round = truncl;
  if (statement.take("rmi")) round = floorl;
  if (statement.take("rpi")) round = ceill;
  const bool to_unit_range = statement.take("sat") && std::is_floating_point_v<To>;
  const bool saturates = to_unit_range || std::is_integral_v<To>;
  const long double least = to_unit_range ? 0 : std::numeric_limits<To>::lowest();
  const long double most = to_unit_range ? 1 : std::numeric_limits<To>::max();
  return lanewise<To, From>(statement, [=](From value) {
    if (!saturates) return round(value);
    return std::isnan(value) ? 0 : std::clamp(round(value), least, most);
  });
}

Action convert(Statement& statement) {
  const std::string &to = statement.types.at(0), &from = statement.types.at(1);
  if (const auto format = half_format(to)) return convert_to_half(statement, *format);
  if (const auto format = half_format(from)) {
    if (to != "f32") unsupported();
    return lanewise<float, U16>(statement, [=](U16 bits) { return widen(bits, *format); });
  }
  statement.take("rn");
  return with_storage_type(to, [&]<class To>(To) {
    return with_storage_type(from, [&]<class From>(From) {
      if constexpr (std::is_floating_point_v<From>)
        return convert_floating<To, From>(statement);
      else
        return lanewise<To, From>(statement, std::identity());
    });
  });
}

}  // namespace

InstructionSet conversion_instructions() { return {{"mov", move}, {"cvt", convert}}; }

}  // namespace proa::simulator
