#include "targets.hpp"

#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "convert/pretrained.hpp"
#include "convert/torch_file.hpp"
#include "data/corpus/splits.hpp"
#include "data/corpus/token_source.hpp"
#include "data/pairs/pickled_batch.hpp"
#include "deck/deck.hpp"
#include "io/records/documents.hpp"
#include "io/safetensors.hpp"
#include "io/unicode.hpp"
#include "scores/scores.hpp"
#include "tasks/finetune/glue_table.hpp"
#include "tokenizer/tokenizer.hpp"

namespace proa::fuzz {
namespace {

const std::string& stored(const std::string& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

/// For parsers of two files, whose bytes lie either side of a mark.
std::pair<std::string, std::string> halves(const std::string& bytes) {
  constexpr std::string_view mark = "<next file>";
  const std::size_t place = bytes.find(mark);
  if (place == std::string::npos) return {bytes, ""};
  return {bytes.substr(0, place), bytes.substr(place + mark.size())};
}

/// A checkpoint stores the resolved deck, so whatever is accepted must read back the same.
void require_round_trip(const deck::Deck& deck) {
  const std::string text = deck::resolved_deck(deck.config, deck::LayoutKeys::kept);
  try {
    if (deck::resolved_deck(deck::read_deck(deck::parse_deck(text, "resolved"), {}, 0).config,
                            deck::LayoutKeys::kept) != text)
      throw std::logic_error("a resolved deck reads back changed:\n" + text);
  } catch (const InputError& error) {
    throw std::logic_error(std::string("a resolved deck is refused: ") + error.what());
  }
}

void deck(const std::string& bytes, const std::string& /*scratch*/) {
  io::require_utf8(bytes, "deck", 1);  // as the line reader has by then
  require_round_trip(deck::read_deck(deck::parse_deck(bytes, "deck"), {}, 0));
}

void overrides(const std::string& bytes, const std::string& /*scratch*/) {
  const deck::Deck read =
      deck::read_deck(deck::parse_deck("model: {}", "deck"), split(bytes, '\n'), 0);
  require_round_trip(read);
  data::split_documents(read.config.pretraining.splits, 1000);
}

void text(const std::string& bytes, const std::string& scratch) {
  stored(scratch, bytes);
  for (const auto& [name, format] : io::record_format_names()) {
    for (const char* field : {"text", "a.0.b", "2"}) {
      try {
        io::for_each_document({.paths = {scratch}, .query = {{field}, {format}}, .skip_bad = true},
                              [](const std::string&) {});
      } catch (const InputError&) {
        continue;  // the same bytes may still be good in the next format
      }
    }
  }
  const scores::Lines lines = io::read_lines(scratch);
  if (lines.empty()) return;
  scores::References references;
  for (const std::string& line : lines) references.push_back({line});
  for (const char* name : {"13a", "intl", "zh", "char", "none"})
    scores::corpus_bleu(lines, references, scores::bleu_tokenizer_named(name));
  scores::corpus_chrf(lines, references, 2);
}

void tokenizer(const std::string& bytes, const std::string& scratch) {
  const auto [model, merges] = halves(bytes);
  tokenizer::Tokenizer read(
      tokenizer::TokenizerFiles::read(stored(scratch, model),
                                      merges.empty() ? "" : stored(scratch + ".merges", merges)),
      scratch);
  read.add_translation_tokens();
  const Tokens tokens = read.encode_prompt(" Héllo,  wörld's 12 ▁a\t中文 <extra_id_0> [MASK] ﬁn ");
  for (const Token token : tokens)
    if (token < 0 || token >= read.size())
      throw std::logic_error("an id is outside the vocabulary");
  read.decode(tokens);
}

void corpus(const std::string& bytes, const std::string& scratch) {
  const auto [index, data] = halves(bytes);
  stored(scratch + ".idx", index);
  stored(scratch + ".bin", data);
  const auto source = data::open_indexed(scratch);
  for (Index document = 0; document < source->documents(); ++document) {
    const Index first = source->start_of(document);
    source->tokens({first, source->start_of(document + 1) - first}, 1 << 20);
  }
}

void read_all(const io::TensorFile& file) {
  for (const auto& [name, tensor] : file.tensors)
    if (tensor.type == io::StoredTensor::Type::i64)
      tensor.integers();
    else
      tensor.floats();
}

void safetensors(const std::string& bytes, const std::string& scratch) {
  read_all(io::read_safetensors(stored(scratch, bytes)));
}

void torch(const std::string& bytes, const std::string& /*scratch*/) {
  const convert::TorchFile file({"torch", bytes});
  file.settings();
  read_all(file.tensors());
}

void read_pretrained(const std::string& path) {
  for (const auto& [name, weight] : convert::open_pretrained({{path}}).weights)
    weight.finite_values();
}

void nemo(const std::string& bytes, const std::string& scratch) {
  read_pretrained(stored(scratch, bytes));
}

/// config.json, tokenizer.json and model.safetensors.
void hf(const std::string& bytes, const std::string& scratch) {
  const auto [settings, rest] = halves(bytes);
  const auto [vocabulary, weights] = halves(rest);
  std::filesystem::create_directory(scratch);
  stored(scratch + "/config.json", settings);
  stored(scratch + "/tokenizer.json", vocabulary);
  stored(scratch + "/model.safetensors", weights);
  read_pretrained(scratch);
}

void glue(const std::string& bytes, const std::string& scratch) {
  const auto [task, table] = halves(bytes);
  if (const deck::GlueTask* known = deck::find_glue_task(task))
    tasks::read_glue_table(stored(scratch, table), *known, io::Quotes::automatic, "quotes");
}

void pickle(const std::string& bytes, const std::string& /*scratch*/) {
  data::read_pickled_batch(bytes);
}

}  // namespace

const std::map<std::string, Target>& targets() {
  static const std::map<std::string, Target> all{{"deck", deck},     {"overrides", overrides},
                                                 {"text", text},     {"tokenizer", tokenizer},
                                                 {"corpus", corpus}, {"safetensors", safetensors},
                                                 {"pickle", pickle}, {"torch", torch},
                                                 {"nemo", nemo},     {"hf", hf},
                                                 {"glue", glue}};
  return all;
}

}  // namespace proa::fuzz
