#include "convert/hf/activations.hpp"

#include <algorithm>
#include <array>

namespace proa::convert {

namespace {

/// If a function has several names, export writes the first.
constexpr std::array<std::pair<const char*, Nonlinearity>, 10> activations{
    {{"gelu", Nonlinearity::gelu_erf},
     {"gelu_python", Nonlinearity::gelu_erf},
     {"gelu_new", Nonlinearity::gelu_tanh},
     {"gelu_pytorch_tanh", Nonlinearity::gelu_tanh},
     {"gelu_fast", Nonlinearity::gelu_tanh},
     {"quick_gelu", Nonlinearity::gelu_sigmoid},
     {"relu", Nonlinearity::relu},
     {"relu2", Nonlinearity::squared_relu},
     {"silu", Nonlinearity::silu},
     {"swish", Nonlinearity::silu}}};

}  // namespace

std::string hf_activation(Nonlinearity function) {
  return std::ranges::find(activations, function, &std::pair<const char*, Nonlinearity>::second)
      ->first;
}

std::optional<Nonlinearity> activation_from_hf(const std::string& name) {
  for (const auto& [known, function] : activations)
    if (name == known) return function;
  return std::nullopt;
}

}  // namespace proa::convert
