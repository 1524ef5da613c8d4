// The keys that name a tokenizer's files, wherever a deck has one.
#include "deck/keys/schema.hpp"

namespace proa::deck {

Key& declare_tokenizer_files(const Section& keys, TokenizerConfig& tokenizer, const char* help) {
  using Library = TokenizerLibrary;
  const auto megatron = [&] { return tokenizer.library == Library::megatron; };
  Key& model = keys.key("model", tokenizer.model, help).when_needed().applies_if([=] {
    return !megatron();
  });
  keys.key("vocab_file", tokenizer.vocabulary_file, "megatron: a vocab.txt or vocab.json")
      .when_needed()
      .applies_if(megatron);
  keys.key("merge_file", tokenizer.merge_file, "megatron: GPT-2's merges.txt")
      .when_needed()
      .applies_if(megatron);
  keys.choice("library", tokenizer.library,
              {{"sentencepiece", Library::sentencepiece},
               {"megatron", Library::megatron},
               {"huggingface", Library::huggingface},
               {"yttm", Library::yttm}},
              "The kind of tokenizer")
      .or_else("that of the files that are named", [&] {
        if (!tokenizer.vocabulary_file.empty()) return std::string("megatron");
        return std::string(tokenizer.model.ends_with(".json") ? "huggingface" : "sentencepiece");
      });
  keys.key(
          "type", tokenizer.type,
          "megatron: BertWordPieceCase, BertWordPieceLowerCase or GPT2BPETokenizer. huggingface: a "
          "folder with a tokenizer.json, if no model is named")
      .or_else("for megatron, the first, or with merges the last",
               [&, megatron] {
                 const char* usual =
                     tokenizer.merge_file.empty() ? "BertWordPieceCase" : "GPT2BPETokenizer";
                 return std::string(megatron() ? usual : "");
               })
      .applies_if([&, megatron] { return megatron() || tokenizer.path() != tokenizer.model; });
  keys.without_effect({"sentencepiece_legacy"}, "Missing special tokens are always added");
  return model;
}

}  // namespace proa::deck
