#include "base/console.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/words.hpp"
#include "cli/record_arguments.hpp"
#include "parallel/threads.hpp"
#include "tokenizer/tokenizer_training.hpp"

namespace proa::cli {
namespace {

int run_tokenizer(const Arguments& arguments, const parallel::Communicator& world) {
  const std::string normalization = lower_case(arguments.text("normalization", "nfc"));
  if (normalization != "nfc" && normalization != "nfkc")
    throw InputError("--normalization {} must be nfc or nfkc", normalization);
  const tokenizer::TokenizerRecipe recipe{
      .vocabulary = arguments.count("vocab-size"),
      .algorithm = arguments.text("algorithm", "bpe"),
      .coverage = to_number(arguments.text("coverage", "1")).value_or(0),
      .normalization =
          normalization == "nfkc" ? tokenizer::Normalization::nfkc : tokenizer::Normalization::nfc,
      .byte_fallback = !arguments.has("no-byte-fallback"),
      .threads = std::min(parallel::plan_threads(world.node()).threads, 128)};
  if (recipe.algorithm != "bpe" && recipe.algorithm != "unigram")
    throw InputError("--algorithm {} must be bpe or unigram", recipe.algorithm);
  if (recipe.coverage < 0.98 || recipe.coverage > 1)
    throw InputError("--coverage {} must be from 0.98 to 1", arguments.text("coverage"));
  world.on_first_rank([&] {
    const io::DocumentFiles files = document_files(arguments);
    NewFile output(arguments.text("output"));
    tokenizer::SentenceSample sample(
        arguments.count("sample-size", tokenizer::SentenceSample::usual_limit));
    const std::int64_t skipped = io::for_each_document(
        files, [&](const std::string& document) { sample.add_document(document); });
    if (skipped > 0) note("Skipped {}.", counted(skipped, "bad line"));
    output.write(tokenizer::train_tokenizer(std::move(sample), recipe, join(files.paths)));
    output.commit();
  });
  note("Wrote {}, with {} pieces.", arguments.text("output"), with_commas(recipe.vocabulary));
  return exit_status::done;
}

}  // namespace

Command tokenizer_command() {
  return {.name = "tokenizer",
          .usage = "--input FILE... --vocab-size V -o MODEL",
          .summary = "Trains a SentencePiece model",
          .details = R"(
Its ids are unk 0, bos 1, eos 2 and pad 3. Sentinels are added when a run starts. It gives
its text back, apart from the form of accents and runs of white space.

  proa tokenizer --input en.txt de.txt --vocab-size 8000 -o en-de.model)",
          .options = with_document_options(
              {{"json-key", "KEY...",
                "the texts' dotted paths, columns or TMX languages (default text)"},
               {"vocab-size", "V", "the number of pieces"},
               {"output,o", "MODEL", "the file to write"},
               {"algorithm", "NAME", "bpe (default) or unigram"},
               {"coverage", "SHARE", "characters that get a piece (default 1; try 0.9995 for CJK)"},
               {"normalization", "FORM",
                "nfc (default) keeps every character; nfkc folds full-width forms and more"},
               {"no-byte-fallback", "",
                "make a character with no piece the unknown token, and not bytes"},
               {"sample-size", "N", "train on at most this many sentences (default 5000000)"}}),
          .run = run_tokenizer};
}

}  // namespace proa::cli
