#include "base/console.hpp"
#include "base/words.hpp"
#include "cli/document_arguments.hpp"
#include "data/indexed_file.hpp"

namespace proa {
namespace {

void prepare(const Arguments& arguments) {
  const std::string prefix = arguments.text("output");
  DocumentReader reader(document_files(arguments));
  const Tokenizer tokenizer = Tokenizer::from_file(arguments.text("tokenizer"));
  const bool append_end = arguments.has("append-eod");
  if (append_end && tokenizer.own_eos() < 0)
    throw InputError("--append-eod needs an end token, and {} has none",
                     arguments.text("tokenizer"));

  IndexedWriter writer(prefix, tokenizer.size());
  Index documents = 0, total = 0;
  for (std::string document; reader.next(document);) {
    Tokens tokens = tokenizer.encode(trimmed(document));
    if (tokens.empty()) continue;
    if (append_end) tokens.push_back(tokenizer.own_eos());
    writer.add_document(tokens);
    total += std::ssize(tokens);
    if (++documents % 1000 == 0 && console::on_terminal())
      console::show_status(counted(documents, "document"));
  }
  if (documents == 0) throw InputError("{}: no text to prepare", join(arguments.list("input")));
  writer.commit();
  note("Wrote {0}.bin and {0}.idx: {1}, {2}.", prefix, counted(documents, "document"),
       counted(total, "token"));
}

}  // namespace

Command prepare_command() {
  return {
      "prepare",
      "--input FILE... --tokenizer MODEL -o PREFIX",
      "Tokenizes text into a Megatron corpus, PREFIX.bin and PREFIX.idx",
      R"(
Blank documents are left out. A deck names the result by its PREFIX in model.data.data_prefix.

  proa prepare --input wiki.jsonl.gz --tokenizer en-de.model -o corpora/wiki)",
      with_document_options({{"tokenizer", "MODEL", "a SentencePiece model"},
                             {"output,o", "PREFIX", "the files to write, less their extensions"},
                             {"append-eod", "", "end each document with the eos token"}}),
      [](const Arguments& arguments, const Communicator& world) {
        world.on_first_rank([&] { prepare(arguments); });
        return exit_status::done;
      }};
}

}  // namespace proa
