// Marian, the family of OPUS-MT.
#include "convert/hf/families/bart_like.hpp"

namespace proa::convert {
namespace {

class MarianFamily : public BartLikeFamily {
 public:
  MarianFamily()
      : BartLikeFamily(
            {.model_type = "marian",
             .architecture = "MarianMTModel",
             .tokenizer_class = "MarianTokenizer",
             .layers = {.positions = model::Positions::sinusoidal, .embedding_norm = false}}) {}

  void read_config(ConfigReader& reader) const override {
    BartLikeFamily::read_config(reader);
    reader.set("share_token_embeddings", reader.given("share_encoder_decoder_embeddings", true));
    reader.set("frozen_embedding_row", reader.given("pad_token_id", 58100));
  }

  nlohmann::json write_config(const PretrainedModel& source) const override {
    nlohmann::json settings = BartLikeFamily::write_config(source);
    settings["share_encoder_decoder_embeddings"] = source.config.model.share_embeddings;
    settings["decoder_vocab_size"] = source.rows.decoder();
    return settings;
  }
};

}  // namespace

const HfFamily& marian_family() {
  static const MarianFamily family;
  return family;
}

}  // namespace proa::convert
