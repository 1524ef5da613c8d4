// What each of transformers' tokenizer classes does that its files do not say.
#pragma once

#include <string>
#include <vector>

namespace proa::convert {

struct TokenizerClass {
  /// Where the vocabulary is, if there is no tokenizer.json.
  enum class Files {
    /// spiece.model, vocab.txt, or vocab.json with merges.txt.
    plain,
    /// sentencepiece.bpe.model, with the ids that fairseq gives its pieces.
    shifted,
    /// sentencepiece.bpe.model and vocab.json.
    mapped,
    /// source.spm, target.spm and vocab.json.
    marian,
    /// There are none, since the tokens are bytes.
    bytes,
  };
  /// The special tokens around a text.
  enum class Frame {
    /// tokenizer.json says.
    by_template,
    eos,
    bos_and_eos,
    /// The language's tag, the text and eos.
    language_first,
    /// The text, eos and the language's tag.
    language_last,
  };

  /// Without "Fast".
  std::string name;
  Files files = Files::plain;
  Frame frame = Frame::by_template;
  /// The tags that follow the vocabulary, unless the folder lists them.
  std::vector<std::string> tags;
  /// A regular expression for all its language tags, whose group is the language's code.
  std::string tag_pattern;
  std::string default_language;
};

/// Throws for a class that proa lacks. `origin` names the file in that error.
const TokenizerClass& find_tokenizer_class(std::string name, const std::string& origin);

}  // namespace proa::convert
