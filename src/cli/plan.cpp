#include "base/errors.hpp"
#include "base/words.hpp"
#include "cli/deck_arguments.hpp"
#include "cli/json_output.hpp"
#include "cli/plan_report.hpp"
#include "deck/syntax/compose.hpp"
#include "deck/syntax/yaml.hpp"
#include "train/run/data_report.hpp"
#include "train/run/run_inputs.hpp"
#include "train/run/summary.hpp"

namespace proa::cli {
namespace {

model::EmbeddingRows rows_to_plan(const Arguments& arguments, const train::RunDeck& deck) {
  const deck::Config& config = deck.config;
  if (arguments.has("vocab-size")) return arguments.count("vocab-size");
  try {
    if (config.translates() || deck.pretrained || !config.tokenizer().path().empty())
      return train::planned_embedding_rows(deck);
  } catch (const InputError& error) {
    throw InputError("{}; pass --vocab-size to plan without it", error.what());
  }
  note(
      "Note: the deck names no tokenizer, so the embedding has bench.vocab_size = {} rows; "
      "--vocab-size gives the real number.",
      config.bench.vocabulary);
  return config.bench.vocabulary;
}

Json as_json(const deck::Node& node) {
  using Kind = deck::Node::Kind;
  if (node.is(Kind::null)) return nullptr;
  if (node.is(Kind::boolean)) return node.integer != 0;
  if (node.is_number()) return node.is(Kind::real) ? Json(node.real) : Json(node.integer);
  if (!node.is_container()) return node.is(Kind::text) ? node.text : "???";
  Json items = node.is(Kind::map) ? Json::object() : Json::array();
  for (std::size_t i = 0; i < node.items.size(); ++i)
    (node.is(Kind::map) ? items[node.keys[i]] : items[i]) = as_json(node.items[i]);
  return items;
}

int run_plan(const Arguments& arguments, const parallel::Communicator& /*world*/) {
  const DeckArguments source(arguments);
  if (arguments.has("json") && (arguments.has("samples") || arguments.has("blocks")))
    throw InputError("--samples and --blocks print text, and do not go with --json");
  if (arguments.has("ids") && !arguments.has("samples")) throw InputError("--ids needs --samples");
  if (arguments.has("composed")) {
    const deck::Node file = deck::compose_file(source.path);
    const deck::Node deck = deck::compose_deck(file, source.overrides);
    const bool still_bare = !file.child("model") && deck.child("model") && deck.keys.size() == 1;
    const deck::Node& shown = still_bare ? deck.items.front() : deck;
    if (arguments.has("json"))
      print_json(as_json(shown));
    else
      console::write_result(deck::to_yaml(shown));
    return exit_status::done;
  }
  const train::RunDeck deck = train::read_run_deck(
      source.path, source.overrides, arguments.has("search") ? 0 : arguments.count("ranks", 0),
      train::Reading::afresh);
  const deck::Config& config = deck.config;
  const Index ranks = arguments.count("ranks", config.layout.tensor * config.layout.pipeline);
  if (!arguments.has("machine") && (arguments.has("search") || arguments.has("trace")))
    throw InputError(
        "--search and --trace need --machine, such as h100 or a file that `proa machine` "
        "wrote");
  const model::Model model(config.model, rows_to_plan(arguments, deck),
                           {0, static_cast<int>(config.layout.tensor)});
  const PlanReport report{
      .deck = deck,
      .model = model,
      .ranks = ranks,
      .machine = arguments.has("machine")
                     ? std::optional(plan::read_hardware(arguments.text("machine")))
                     : std::nullopt,
      .json = arguments.has("json"),
      .trace_path = arguments.text("trace", "")};

  train::note_deck_remarks(deck);
  if (!config.distillation.teacher.empty())
    note(
        "Note: this plan leaves out the teacher's memory and time, and the pairs that it decodes.");
  bool is_trainable = true;
  try {
    train::require_trainable(config);
  } catch (const InputError& error) {
    is_trainable = false;
    note("`train` would refuse: {}", error.what());
  }
  arguments.has("search") ? report.print_search() : report.print_layout();
  for (Index block = 0; arguments.has("blocks") && block < model.size(); ++block)
    print_result("{:>5}  {}", block, model.block(block).name());
  if (arguments.has("samples"))
    train::print_samples(deck, arguments.count("samples"),
                         arguments.has("ids") ? train::SampleForm::ids : train::SampleForm::text);
  else if (is_trainable && !arguments.has("json") && !arguments.has("search"))
    train::print_account_if_quick(deck);
  return exit_status::done;
}

}  // namespace

Command plan_command() {
  return {
      .name = "plan",
      .usage = "DECK [key=value ...] [--ranks N] [--vocab-size V] [--json]",
      .summary = "Checks a deck and shows its parameters, work, stages and memory",
      .details = R"(
It allocates no model. Work and memory are those of the deck's longest samples. Given a machine,
it simulates a step, and --search ranks the layouts that fit.

  proa plan inputs/mt5-3b.yaml --ranks 160 --vocab-size 250112 --machine h100 --search)",
      .options = with_deck_options(
          {{"ranks", "N", "ranks of the job; by default, those of one replica"},
           {"vocab-size", "V", "the embedding's rows, so that no tokenizer is needed"},
           {"machine", "NAME", "h100, a100, or a file that `proa machine` wrote"},
           {"search", "", "find the fastest layouts for --ranks, and print their overrides"},
           {"trace", "FILE", "write the simulated step as a timeline for Perfetto"},
           {"json", "", "print JSON"},
           {"samples", "N",
            "read all the data: show its account, each corpus's epochs, and N samples"},
           {"ids", "", "show those samples as token ids"},
           {"blocks", "", "also list the blocks, as model.pipeline_cuts numbers them"},
           {"composed", "", "only print the deck after defaults, overrides and interpolation"}}),
      .run = run_plan};
}

}  // namespace proa::cli
