#include "base/errors.hpp"
#include "base/words.hpp"
#include "cli/command.hpp"
#include "cli/json_output.hpp"
#include "decode/scores.hpp"
#include "text/line_reader.hpp"

namespace proa {
namespace {

void score(const Arguments& arguments) {
  const std::string path = arguments.text("hyp");
  Lines hypotheses = read_lines(path);
  std::vector<Lines> references;
  for (const std::string& reference : arguments.list("ref"))
    require_aligned(hypotheses, path, references.emplace_back(read_lines(reference)), reference);
  // A later reference may have shortened the hypotheses.
  for (std::size_t i = 0; i < references.size(); ++i)
    require_aligned(hypotheses, path, references[i], arguments.list("ref")[i]);
  if (hypotheses.empty()) throw InputError("{} is empty, so there is nothing to score", path);

  const Bleu bleu = corpus_bleu(hypotheses, references);
  const double chrf = corpus_chrf(hypotheses, references);
  if (arguments.has("json"))
    print_json({{"bleu", bleu.score},
                {"chrf", chrf},
                {"lines", hypotheses.size()},
                {"brevity_penalty", bleu.brevity_penalty},
                {"hypothesis_length", bleu.hypothesis_length},
                {"reference_length", bleu.reference_length}});
  else
    print_result("BLEU {:.1f}  chrF {:.1f}  ({}; {} words for the reference's {})", bleu.score,
                 chrf, counted(std::ssize(hypotheses), "line"), with_commas(bleu.hypothesis_length),
                 with_commas(bleu.reference_length));
}

}  // namespace

Command score_command() {
  return {"score",
          "--hyp FILE --ref FILE... [--json]",
          "Scores translations with BLEU and chrF",
          R"(
The scores are those of sacreBLEU's defaults: cased, with the 13a tokenizer, and with no Unicode
normalisation. Give plain text, not tokens.

  proa translate runs/demo -i test.en | proa score --hyp - --ref test.de)",
          {{"hyp", "FILE", "the translations; - is standard input"},
           {"ref", "FILE...", "one or more references, line by line"},
           {"json", "", "print JSON"}},
          [](const Arguments& arguments, const Communicator& world) {
            world.on_first_rank([&] { score(arguments); });
            return exit_status::done;
          }};
}

}  // namespace proa
