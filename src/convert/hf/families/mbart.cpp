// mBART and mBART-50, which differ only in their tokenizers.
#include "convert/hf/families/bart_like.hpp"

namespace proa::convert {

const HfFamily& mbart_family() {
  static const BartLikeFamily family({.model_type = "mbart",
                                      .architecture = "MBartForConditionalGeneration",
                                      .tokenizer_class = "MBartTokenizer",
                                      .layers = {.block_type = model::BlockType::pre_ln},
                                      .unused_positions = 2});
  return family;
}

}  // namespace proa::convert
