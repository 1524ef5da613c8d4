// Arithmetic, logic and comparisons, as NVIDIA's PTX manual defines them. Approximate instructions
// give the correctly rounded result. Integers wrap around, since this file is built with -fwrapv.
#include <cmath>
#include <limits>

#include "support/simulator/ptx/statement.hpp"

namespace proa::simulator {
namespace {

using U32 = std::uint32_t;
using U64 = std::uint64_t;

template <class T>
constexpr U32 bit_count = 8 * sizeof(T);

/// The integer type that is twice as wide as T.
template <class T>
using Doubled = std::conditional_t<sizeof(T) == 8,
                                   std::conditional_t<std::is_signed_v<T>, __int128, __uint128_t>,
                                   std::conditional_t<std::is_signed_v<T>, std::int64_t, U64>>;

template <class Function>
Action unary(Statement& statement, Function function) {
  statement.take("ftz");
  return with_type(statement.types.at(0),
                   [&]<class T>(T) { return lanewise<T, T>(statement, function); });
}

template <class Function>
Action binary(Statement& statement, Function function) {
  statement.take("rn");
  statement.take("ftz");
  return with_type(statement.types.at(0),
                   [&]<class T>(T) { return lanewise<T, T, T>(statement, function); });
}

template <class Function>
Action integer_binary(Statement& statement, Function function) {
  return with_integer_type(statement.types.at(0),
                           [&]<class T>(T) { return lanewise<T, T, T>(statement, function); });
}

/// A function of one fp32 value. With .ftz, subnormal inputs and results become zero.
Action special_function(Statement& statement, float (*function)(float)) {
  if (statement.types.at(0) != "f32") unsupported();
  statement.take_one_of({"rn", "approx"});
  const float least = statement.take("ftz") ? std::numeric_limits<float>::min() : 0;
  const auto flush = [=](float x) { return std::abs(x) < least ? std::copysign(0.0F, x) : x; };
  return lanewise<float, float>(statement, [=](float x) { return flush(function(flush(x))); });
}

/// Rounds toward zero ("rz"), minus infinity ("rm") or plus infinity ("rp").
float round_directed(long double exact, char direction) {
  const auto nearest = static_cast<float>(exact);
  const bool down = direction == 'm' || (direction == 'z' && exact > 0);
  if (down && nearest > exact) return std::nextafter(nearest, -INFINITY);
  if (!down && nearest < exact) return std::nextafter(nearest, INFINITY);
  return nearest;
}

Action add(Statement& statement) {
  const std::string rounding = statement.take_one_of({"rz", "rm", "rp"});
  if (rounding.empty()) return binary(statement, std::plus());
  if (statement.types.at(0) != "f32") unsupported();
  return lanewise<float, float, float>(statement,
                                       [direction = rounding[1]](long double a, float b) {
                                         return round_directed(a + b, direction);
                                       });
}

Action fused_multiply_add(Statement& statement) {
  if (statement.types.at(0) != "f32") unsupported();
  if (statement.take("rn"))
    return lanewise<float, float, float, float>(
        statement, [](float a, float b, float c) { return std::fma(a, b, c); });
  const char direction = statement.take_one_of({"rz", "rm", "rp"}).at(1);
  return lanewise<float, float, float, float>(statement, [=](long double a, float b, float c) {
    return round_directed(a * b + c, direction);
  });
}

/// `mul` and `mad` of integers keep the low half of the product, its high half, or all of it.
template <class T>
Action integer_product(Statement& statement) {
  const auto make = [&]<class Result>(Result, auto product) {
    if (statement.opcode == "mul") return lanewise<Result, T, T>(statement, product);
    return lanewise<Result, T, T, Result>(statement,
                                          [=](T a, T b, Result c) { return product(a, b) + c; });
  };
  if (statement.take("lo")) return make(T{}, std::multiplies());
  if (statement.take("hi"))
    return make(T{}, [](T a, T b) { return Doubled<T>{a} * b >> bit_count<T>; });
  if constexpr (sizeof(T) < 8)
    if (statement.take("wide"))
      return make(Doubled<T>{}, [](T a, T b) { return Doubled<T>{a} * b; });
  unsupported();
}

Action multiply(Statement& statement) {
  const std::string& type = statement.types.at(0);
  if (type[0] == 'f') return binary(statement, std::multiplies());
  return with_integer_type(type, [&]<class T>(T) { return integer_product<T>(statement); });
}

/// The GPU does not trap on the integer divisions that the host does.
constexpr auto quotient = []<class T>(T a, T b) -> T {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0) return static_cast<T>(-1);
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return -a;
  }
  return a / b;
};

Action shift(Statement& statement) {
  return with_integer_type(statement.types.at(0), [&]<class T>(T) {
    constexpr U32 last = bit_count<T> - 1;
    if (statement.opcode == "shl")
      return lanewise<T, T, U32>(statement, [](T a, U32 by) { return by > last ? 0 : a << by; });
    return lanewise<T, T, U32>(statement, [](T a, U32 by) {
      return by > last && std::is_unsigned_v<T> ? 0 : a >> (by > last ? last : by);
    });
  });
}

/// Shifts the 64 bits of two registers, and keeps 32 of them.
Action funnel_shift(Statement& statement) {
  const bool left = statement.take_one_of({"l", "r"}) == "l";
  if (!statement.take("wrap")) unsupported();
  return lanewise<U32, U32, U32, U32>(statement, [=](U64 low, U64 high, U32 by) {
    const U64 both = high << 32U | low;
    return left ? both << (by % 32) >> 32U : both >> (by % 32);
  });
}

U64 low_bits(U32 count) { return count >= 64 ? ~U64{0} : (U64{1} << count) - 1; }

Action extract_bit_field(Statement& statement) {
  return with_integer_type(statement.types.at(0), [&]<class T>(T) {
    return lanewise<T, T, U32, U32>(statement, [](T a, U32 first, U32 count) {
      const U64 field = static_cast<U64>(a >> (first % bit_count<T>)) & low_bits(count);
      const bool negative = std::is_signed_v<T> && count > 0 && (field >> (count - 1) % 64) != 0;
      return negative ? field | ~low_bits(count) : field;
    });
  });
}

Action insert_bit_field(Statement& statement) {
  return with_integer_type(statement.types.at(0), [&]<class T>(T) {
    return lanewise<T, T, T, U32, U32>(statement, [](U64 field, U64 into, U32 first, U32 count) {
      const U64 mask = low_bits(count) << (first % 64);
      return (into & ~mask) | (field << (first % 64) & mask);
    });
  });
}

/// Each 4 bits of the selector pick one of eight bytes, or with their top bit that byte's sign.
Action permute_bytes(Statement& statement) {
  return lanewise<U32, U32, U32, U32>(statement, [](U64 low, U64 high, U32 selector) {
    U32 result = 0;
    for (U32 place = 0; place < 4; ++place, selector >>= 4U) {
      U32 byte = (high << 32U | low) >> (8 * (selector & 7U)) & 0xFFU;
      if ((selector & 8U) != 0) byte = byte >= 0x80 ? 0xFF : 0;
      result |= byte << (8 * place);
    }
    return result;
  });
}

Action count_bits(Statement& statement) {
  return with_integer_type(statement.types.at(0), [&]<class T>(T) {
    using Bits = std::make_unsigned_t<T>;
    if (statement.opcode == "popc") return lanewise<U32, Bits>(statement, std::popcount<Bits>);
    return lanewise<U32, Bits>(statement, std::countl_zero<Bits>);
  });
}

/// Every comparison is true for some set of four outcomes.
enum Outcome : U32 { less = 1, equal = 2, greater = 4, unordered = 8 };

Action compare(Statement& statement) {
  static const std::map<std::string, U32> comparisons{
      {"eq", equal},      {"ne", less | greater},
      {"lt", less},       {"le", less | equal},
      {"gt", greater},    {"ge", greater | equal},
      {"nan", unordered}, {"num", less | equal | greater}};
  U32 accepted = 0;
  for (const auto& [name, outcomes] : comparisons) {
    if (statement.take(name)) accepted = outcomes;
    if (statement.take(name + "u")) accepted = outcomes | unordered;
  }
  return with_type(statement.types.at(0), [&]<class T>(T) {
    return lanewise<U32, T, T>(statement, [=](T a, T b) {
      const U32 outcome = a < b ? less : (a == b ? equal : (a > b ? greater : unordered));
      return (outcome & accepted) != 0;
    });
  });
}

Action select(Statement& statement) {
  return with_type(statement.types.at(0), [&]<class T>(T) {
    return lanewise<T, T, T, U32>(statement,
                                  [](T a, T b, U32 which) { return (which & 1U) != 0 ? a : b; });
  });
}

template <class T>
bool is_nan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

// With one NaN, these two return the other operand.
constexpr auto minimum = [](auto a, auto b) { return a < b || is_nan(b) ? a : b; };
constexpr auto maximum = [](auto a, auto b) { return a > b || is_nan(b) ? a : b; };

constexpr auto magnitude = []<class T>(T a) -> T {
  if constexpr (std::is_signed_v<T>) return std::abs(a);
  return a;
};

}  // namespace

InstructionSet arithmetic_instructions() {
  using S = Statement;
  return {
      {"add", add},
      {"sub", [](S& s) { return binary(s, std::minus()); }},
      {"mul", multiply},
      {"mad", multiply},
      {"fma", fused_multiply_add},
      {"div", [](S& s) { return binary(s, quotient); }},
      {"rem",
       [](S& s) {
         return integer_binary(s, [](auto a, auto b) { return a - quotient(a, b) * b; });
       }},
      {"neg", [](S& s) { return unary(s, std::negate()); }},
      {"abs", [](S& s) { return unary(s, magnitude); }},
      {"min", [](S& s) { return binary(s, minimum); }},
      {"max", [](S& s) { return binary(s, maximum); }},
      {"copysign",
       [](S& s) {
         return lanewise<float, float, float>(
             s, [](float sign, float value) { return std::copysign(value, sign); });
       }},
      {"rcp", [](S& s) { return special_function(s, [](float x) { return 1 / x; }); }},
      {"sqrt", [](S& s) { return special_function(s, sqrtf); }},
      {"rsqrt", [](S& s) { return special_function(s, [](float x) { return 1 / sqrtf(x); }); }},
      {"ex2", [](S& s) { return special_function(s, exp2f); }},
      {"lg2", [](S& s) { return special_function(s, log2f); }},
      {"and", [](S& s) { return integer_binary(s, std::bit_and()); }},
      {"or", [](S& s) { return integer_binary(s, std::bit_or()); }},
      {"xor", [](S& s) { return integer_binary(s, std::bit_xor()); }},
      {"not",
       [](S& s) {
         return with_integer_type(s.types.at(0),
                                  [&]<class T>(T) { return lanewise<T, T>(s, std::bit_not()); });
       }},
      {"shl", shift},
      {"shr", shift},
      {"shf", funnel_shift},
      {"bfe", extract_bit_field},
      {"bfi", insert_bit_field},
      {"prmt", permute_bytes},
      {"clz", count_bits},
      {"popc", count_bits},
      {"setp", compare},
      {"selp", select},
  };
}

}  // namespace proa::simulator
