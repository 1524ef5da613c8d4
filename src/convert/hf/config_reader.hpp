#pragma once

#include <nlohmann/json.hpp>

#include "deck/syntax/node.hpp"
#include "io/tensor_file.hpp"

namespace proa::convert {

/// Helps a family to turn transformers' config.json into the settings of a deck.
class ConfigReader {
 public:
  using Json = nlohmann::json;

  /// `origin` names the file in errors. `tensors` reveals which heads the model has.
  ConfigReader(const Json& config, const io::TensorFile& tensors, const std::string& origin)
      : config_(config), tensors_(tensors), origin_(origin) {}

  const Json& config() const { return config_; }
  const io::TensorFile& tensors() const { return tensors_; }
  const deck::Node& deck() const { return deck_; }

  /// A field of config.json. `fallback` is transformers' default, which some files leave out.
  Json given(const std::string& key, const Json& fallback) const;
  /// Throws unless the field is absent or has the one value that proa supports.
  void require(const std::string& key, const Json& only) const;

  /// Sets the deck's model.KEY.
  void set(const std::string& key, const Json& value);
  /// Sets model.encoder.KEY and model.decoder.KEY.
  void set_both(const std::string& key, const Json& value);
  /// `name` is transformers' name for the function.
  void set_activation(const std::string& name, bool gated);
  /// Sets whether the output layer is tied to the embedding.
  void set_tied_head();

 private:
  const Json& config_;
  const io::TensorFile& tensors_;
  const std::string& origin_;
  deck::Node deck_ = deck::Node::map();
};

}  // namespace proa::convert
