// BART, and Blenderbot, which is its pre-LN form. A model of our own leaves as the nearer of them.
#include <nlohmann/json.hpp>

#include "convert/hf/families/bart_like.hpp"

namespace proa::convert {
namespace {

class BartFamily : public BartLikeFamily {
 public:
  explicit BartFamily(const BartDesign& design)
      : BartLikeFamily(design),
        is_post_ln_(design.layers.block_type == model::BlockType::post_ln) {}

  std::optional<std::string> export_type(const model::ModelConfig& model) const override {
    const bool is_post_ln = model.encoder.block_type == model::BlockType::post_ln;
    if (model.encoder_only || is_post_ln != is_post_ln_) return std::nullopt;
    return model_types().front();
  }

  /// transformers no longer reads normalize_before, but CTranslate2's converter needs it.
  nlohmann::json write_config(const PretrainedModel& source) const override {
    nlohmann::json settings = BartLikeFamily::write_config(source);
    settings["normalize_before"] = !is_post_ln_;
    return settings;
  }

 private:
  bool is_post_ln_;
};

}  // namespace

const HfFamily& bart_family() {
  static const BartFamily family({.model_type = "bart",
                                  .architecture = "BartForConditionalGeneration",
                                  .tokenizer_class = "BartTokenizer",
                                  .unused_positions = 2});
  return family;
}

const HfFamily& blenderbot_family() {
  static const BartFamily family(
      {.model_type = "blenderbot",
       .architecture = "BlenderbotForConditionalGeneration",
       .tokenizer_class = "BlenderbotTokenizer",
       .layers = {.block_type = model::BlockType::pre_ln, .embedding_norm = false}});
  return family;
}

}  // namespace proa::convert
