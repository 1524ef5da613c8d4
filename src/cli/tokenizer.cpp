#include "base/console.hpp"
#include "base/files.hpp"
#include "base/words.hpp"
#include "cli/document_arguments.hpp"
#include "parallel/threads.hpp"
#include "tokenizer/tokenizer_training.hpp"

namespace proa::cli {
namespace {

int run_tokenizer(const Arguments& arguments, const parallel::Communicator& world) {
  const tokenizer::TokenizerRecipe recipe{
      .vocabulary = arguments.count("vocab-size"),
      .algorithm = arguments.text("algorithm", "bpe"),
      .coverage = to_number(arguments.text("coverage", "1")).value_or(0),
      .sample_size = arguments.count("sample-size", tokenizer::TokenizerRecipe::usual_sample_size),
      .threads = std::min(parallel::plan_threads(world.node()).threads, 128)};
  if (recipe.algorithm != "bpe" && recipe.algorithm != "unigram")
    throw InputError("--algorithm {} must be bpe or unigram", recipe.algorithm);
  if (recipe.coverage < 0.98 || recipe.coverage > 1)
    throw InputError("--coverage {} must be from 0.98 to 1", arguments.text("coverage"));
  world.on_first_rank([&] {
    const io::DocumentFiles files = document_files(arguments);
    NewFile output(arguments.text("output"));
    output.write(tokenizer::train_tokenizer(files, recipe));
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
Its ids are unk 0, bos 1, eos 2 and pad 3. Sentinels are added when a run starts.

  proa tokenizer --input en.txt de.txt --vocab-size 8000 -o en-de.model)",
          .options = with_document_options(
              {{"vocab-size", "V", "the number of pieces"},
               {"output,o", "MODEL", "the file to write"},
               {"algorithm", "NAME", "bpe (default) or unigram"},
               {"coverage", "SHARE", "characters that get a piece (default 1; try 0.9995 for CJK)"},
               {"sample-size", "N", "train on at most this many sentences (default 5000000)"}}),
          .run = run_tokenizer};
}

}  // namespace proa::cli
