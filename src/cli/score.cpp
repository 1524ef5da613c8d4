#include "base/errors.hpp"
#include "cli/score_report.hpp"
#include "io/line_reader.hpp"

namespace proa::cli {
namespace {

void score(const Arguments& arguments) {
  std::vector<std::string> paths = arguments.list("ref");
  paths.insert(paths.begin(), arguments.text("hyp"));
  const std::vector<scores::Lines> files = io::read_aligned(paths);
  if (files.front().empty())
    throw InputError("{} is empty, so there is nothing to score", paths.front());
  const ScoreReport report(files.front(), {files.begin() + 1, files.end()}, arguments);
  if (arguments.has("json"))
    print_json(report.json());
  else
    print_result("{}", report.text());
}

}  // namespace

Command score_command() {
  return {.name = "score",
          .usage = "--hyp FILE --ref FILE... [--json]",
          .summary = "Scores translations with BLEU, chrF and chrF++",
          .details = R"(
The scores are sacreBLEU's under the signatures that are printed: cased, and with no Unicode
normalisation. Give plain text, not tokens.

  proa translate runs/demo -i test.en | proa score --hyp - --ref test.de)",
          .options = {{"hyp", "FILE", "the translations; - is standard input"},
                      {"ref", "FILE...", "one or more references, line by line"},
                      {"tokenize", "NAME", "for BLEU: 13a (the default), intl, zh or char"},
                      {"json", "", "print JSON"}},
          .run = [](const Arguments& arguments, const parallel::Communicator& world) {
            world.on_first_rank([&] { score(arguments); });
            return exit_status::done;
          }};
}

}  // namespace proa::cli
