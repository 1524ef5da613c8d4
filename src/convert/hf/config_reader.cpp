#include "convert/hf/config_reader.hpp"

#include "base/errors.hpp"
#include "convert/hf/activations.hpp"

namespace proa::convert {

nlohmann::json ConfigReader::given(const std::string& key, const Json& fallback) const {
  return config_.contains(key) && !config_[key].is_null() ? config_[key] : fallback;
}

void ConfigReader::set(const std::string& key, const Json& value) {
  deck::Node node = value.is_boolean()          ? deck::Node::of(value.get<bool>())
                    : value.is_number_integer() ? deck::Node::of(value.get<Index>())
                    : value.is_number()         ? deck::Node::of(value.get<double>())
                                                : deck::Node::of(value.get<std::string>());
  node.origin = origin_;
  deck_.entry_at("model." + key) = std::move(node);
}

void ConfigReader::set_both(const std::string& key, const Json& value) {
  set("encoder." + key, value);
  set("decoder." + key, value);
}

void ConfigReader::require(const std::string& key, const Json& only) const {
  if (given(key, only) != only)
    throw InputError("{}: {} = {}, and proa has only {}", origin_, key, config_[key].dump(),
                     only.dump());
}

void ConfigReader::set_activation(const std::string& name, bool gated) {
  static const std::map<Nonlinearity, std::pair<std::string, std::string>> ours{
      {Nonlinearity::gelu_erf, {"gelu", "geglu"}},
      {Nonlinearity::gelu_tanh, {"gelu", "geglu"}},
      {Nonlinearity::gelu_sigmoid, {"approx-gelu", ""}},
      {Nonlinearity::relu, {"relu", "reglu"}},
      {Nonlinearity::squared_relu, {"squared-relu", ""}},
      {Nonlinearity::silu, {"", "swiglu"}}};
  const std::optional<Nonlinearity> function = activation_from_hf(name);
  const std::string own =
      !function ? "" : (gated ? ours.at(*function).second : ours.at(*function).first);
  if (own.empty())
    throw InputError("{}: proa lacks the activation {}{}", origin_, gated ? "gated-" : "", name);
  set_both("activation", own);
  set_both("bias_activation_fusion", function == Nonlinearity::gelu_tanh);
}

// transformers 5 writes every T5's config as tied, so we compare the tensors to find the truth.
void ConfigReader::set_tied_head() {
  bool tied = given("tie_word_embeddings", true);
  if (tied && tensors_.has("lm_head.weight") && tensors_.has("shared.weight"))
    tied = tensors_.at("lm_head.weight").floats() == tensors_.at("shared.weight").floats();
  set("share_decoder_tokens_head_embeddings", tied);
}

}  // namespace proa::convert
