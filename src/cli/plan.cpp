#include "train/plan.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "cli/deck_arguments.hpp"
#include "cli/json_output.hpp"
#include "convert/hub_export.hpp"
#include "deck/compose.hpp"
#include "deck/yaml.hpp"
#include "train/data_report.hpp"
#include "train/run_inputs.hpp"
#include "train/summary.hpp"

namespace proa {
namespace {

EmbeddingRows rows_to_plan(const Arguments& arguments, const RunDeck& deck) {
  const Config& config = deck.config;
  if (arguments.has("vocab-size")) return arguments.count("vocab-size");
  try {
    if (config.translates() || deck.pretrained || !config.tokenizer().path().empty())
      return planned_embedding_rows(deck);
  } catch (const InputError& error) {
    throw InputError("{}; pass --vocab-size to plan without it", error.what());
  }
  note(
      "Note: the deck names no tokenizer, so the embedding has bench.vocab_size = {} rows; "
      "--vocab-size gives the real number.",
      config.bench.vocabulary);
  return config.bench.vocabulary;
}

Index peak_bytes(const Plan& plan) {
  return std::ranges::max(plan.stages, {}, &StagePlan::peak_bytes).peak_bytes();
}

Json as_json(const Node& node) {
  using Kind = Node::Kind;
  if (node.is(Kind::null)) return nullptr;
  if (node.is(Kind::boolean)) return node.integer != 0;
  if (node.is_number()) return node.is(Kind::real) ? Json(node.real) : Json(node.integer);
  if (!node.is_container()) return node.is(Kind::text) ? node.text : "???";
  Json items = node.is(Kind::map) ? Json::object() : Json::array();
  for (std::size_t i = 0; i < node.items.size(); ++i)
    (node.is(Kind::map) ? items[node.keys[i]] : items[i]) = as_json(node.items[i]);
  return items;
}

void print_as_json(const Plan& plan, const Model& model, const Deck& deck, Index ranks) {
  const ExportPlan exported = plan_export(deck.config);
  Json stages = Json::array(), parts;
  for (const auto& [name, size] : plan.parts) parts[name] = size;
  for (const StagePlan& stage : plan.stages)
    stages.push_back({{"first_block", stage.blocks.first},
                      {"blocks", stage.blocks.count},
                      {"parameters_per_rank", stage.parameters},
                      {"share_of_flops", stage.work},
                      {"state_bytes", stage.state_bytes},
                      {"activation_bytes", stage.activation_bytes},
                      {"peak_bytes", stage.peak_bytes()}});
  print_json({{"parameters", model.parameters().whole_size()},
              {"parameters_by_part", parts},
              {"embedding_rows", model.vocabulary().encoder},
              {"decoder_embedding_rows", model.vocabulary().decoder()},
              {"ranks", ranks},
              {"global_batch_size", deck.config.trainer.global_batch},
              {"flops_per_step", plan.flops_per_step},
              {"stages", stages},
              {"peak_bytes_per_rank", peak_bytes(plan)},
              {"exports_as", exported.obstacle.empty() ? Json(exported.model_type) : Json()},
              {"export_obstacle", exported.obstacle.empty() ? Json() : Json(exported.obstacle)},
              {"unsupported", deck.unsupported},
              {"without_effect", deck.without_effect}});
}

void print_as_text(const Plan& plan, const Model& model, const Config& config, Index ranks) {
  const auto row = [](std::string_view label, const std::string& text) {
    print_result("{}", summary_row(label, text));
  };
  print_result("Plan for {}\n{}", config.run.name, join(describe_model(model), "\n"));
  for (const auto& [name, size] : plan.parts)
    row("", fmt::format("{:>15}  {}", with_commas(size), name));
  print_result("{}", join(describe_layout(config, ranks), "\n"));
  row("work", fmt::format("{:.3g} FLOP a step, at {} source and {} target tokens",
                          plan.flops_per_step, config.source_length(), config.target_length()));
  for (const StagePlan& stage : plan.stages) {
    row(fmt::format("stage {}", &stage - plan.stages.data()), describe_stage(model, stage.blocks));
    row("", fmt::format("{:.0f}% of the work; a rank holds {} of state and {} of activations",
                        100 * stage.work, readable_bytes(stage.state_bytes),
                        readable_bytes(stage.activation_bytes)));
  }
  row("memory", fmt::format("about {} on the largest rank", readable_bytes(peak_bytes(plan))));
  const ExportPlan exported = plan_export(config);
  row("export", exported.obstacle.empty() ? "to transformers, as " + exported.model_type
                                          : "not possible: " + exported.obstacle);
}

int run(const Arguments& arguments, const Communicator& /*world*/) {
  const DeckArguments source(arguments);
  if (arguments.has("json") && (arguments.has("samples") || arguments.has("blocks")))
    throw InputError("--samples and --blocks print text, and do not go with --json");
  if (arguments.has("composed")) {
    const Node file = compose_file(source.path), deck = compose_deck(file, source.overrides);
    const bool still_bare = !file.child("model") && deck.child("model") && deck.keys.size() == 1;
    const Node& shown = still_bare ? deck.items.front() : deck;
    arguments.has("json") ? print_json(as_json(shown)) : console::write_result(to_yaml(shown));
    return exit_status::done;
  }
  const RunDeck deck =
      read_run_deck(source.path, source.overrides, arguments.count("ranks", 0), Reading::afresh);
  const Config& config = deck.config;
  const Index ranks = arguments.count("ranks", config.layout.tensor * config.layout.pipeline);
  const Model model(config.model, rows_to_plan(arguments, deck),
                    {0, static_cast<int>(config.layout.tensor)});
  const Plan plan = make_plan(model, config, ranks);

  note_deck_remarks(deck);
  for (const std::string& message : deck.unsupported) note("`train` would refuse: {}", message);
  try {
    require_trainable(config);
  } catch (const InputError& error) {
    note("`train` would refuse: {}", error.what());
  }
  if (arguments.has("json"))
    print_as_json(plan, model, deck, ranks);
  else
    print_as_text(plan, model, config, ranks);
  for (Index block = 0; arguments.has("blocks") && block < model.size(); ++block)
    print_result("{:>5}  {}", block, model.block(block).name());
  if (arguments.has("samples"))
    print_samples(config, untrained_tokenizers(deck), arguments.count("samples"));
  return exit_status::done;
}

}  // namespace

Command plan_command() {
  return {
      "plan",
      "DECK [key=value ...] [--ranks N] [--vocab-size V] [--json]",
      "Checks a deck and shows its parameters, work, stages and memory",
      R"(
It allocates no model. Work and memory are those of the deck's longest samples.

  proa plan inputs/mt5-3b.yaml --ranks 160 --vocab-size 250112)",
      with_deck_options(
          {{"ranks", "N", "ranks of the job; by default, those of one replica"},
           {"vocab-size", "V", "the embedding's rows, so that no tokenizer is needed"},
           {"json", "", "print JSON"},
           {"samples", "N", "also read the data: show each corpus's epochs, and N samples"},
           {"blocks", "", "also list the blocks, as model.pipeline_cuts numbers them"},
           {"composed", "", "only print the deck after defaults, overrides and interpolation"}}),
      run};
}

}  // namespace proa
