// M2M100 and NLLB, which differ only in their tokenizers.
#include "convert/hf/families/bart_like.hpp"

namespace proa::convert {

const HfFamily& m2m_100_family() {
  static const BartLikeFamily family({.model_type = "m2m_100",
                                      .architecture = "M2M100ForConditionalGeneration",
                                      .tokenizer_class = "M2M100Tokenizer",
                                      .layers = {.positions = model::Positions::sinusoidal,
                                                 .block_type = model::BlockType::pre_ln,
                                                 .embedding_norm = false},
                                      .sinusoids = SinusoidStyle::fairseq,
                                      .has_head_bias = false,
                                      .defaults = {{"activation_function", "relu"},
                                                   {"attention_dropout", 0.1},
                                                   {"scale_embedding", true}}});
  return family;
}

}  // namespace proa::convert
