#include "deck/deepspeed.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "deck/keys/key_reader.hpp"

namespace proa::deck {
namespace {

const std::map<std::string, std::string> deck_names{
    {"train_batch_size", "model.global_batch_size"},
    {"train_micro_batch_size_per_gpu", "model.micro_batch_size"},
    {"gradient_accumulation_steps", "trainer.accumulate_grad_batches"},
    {"gradient_clipping", "trainer.gradient_clip_val"},
    {"steps_per_print", "trainer.log_every_n_steps"},
    {"optimizer.params.lr", "model.optim.lr"},
    {"optimizer.params.betas", "model.optim.betas"},
    {"optimizer.params.eps", "model.optim.eps"},
    {"optimizer.params.weight_decay", "model.optim.weight_decay"},
    {"optimizer.params.bias_correction", "model.optim.bias_correction"},
    {"optimizer.params.min_coeff", "model.optim.min_coeff"},
    {"optimizer.params.max_coeff", "model.optim.max_coeff"},
    {"fp16.loss_scale_window", "model.native_amp_growth_interval"},
    {"fp16.hysteresis", "model.hysteresis"},
    {"progressive_layer_drop.enabled", "model.progressive_layer_drop.enabled"},
    {"progressive_layer_drop.theta", "model.progressive_layer_drop.theta"},
    {"progressive_layer_drop.gamma", "model.progressive_layer_drop.gamma"}};

/// These settings change how DeepSpeed computes, but not the result.
const std::set<std::string> ignored_keys{
    "prescale_gradients", "gradient_predivide_factor",     "wall_clock_breakdown",
    "zero_optimization",  "zero_allow_untested_optimizer", "disable_allgather",
    "dump_state"};

/// Settings that are accepted with one value only.
const std::map<std::string, double> only_values{
    {"fp16.loss_scale", 0}, {"fp16.min_loss_scale", 1}, {"optimizer.params.adam_w_mode", 1}};

class Merger {
 public:
  Merger(const std::deque<Key>& keys, Node& tree) : keys_(keys), tree_(tree) {}

  void merge(const Node& section, const std::string& prefix) {
    for (std::size_t i = 0; i < section.keys.size(); ++i) {
      const std::string name = prefix + section.keys[i];
      const Node& value = section.items[i];
      if (ignored_keys.contains(name))
        unused_keys.push_back(name);
      else if (value.is(Node::Kind::map))
        merge(value, name + ".");
      else if (value.text != "auto")  // "auto" leaves the setting to the deck
        take(name, value);
    }
  }

  std::vector<std::string> unused_keys;

 private:
  /// Whether two spellings, such as 16 and 16-mixed, read as one value.
  static bool mean_the_same(const Key& key, const Node& first, const Node& second) {
    const auto meaning = [&](const Node& value) {
      key.read(value);
      return key.write();
    };
    const auto is_choice = [&](const Node& value) {
      return std::ranges::count(key.choices, value.text) > 0;
    };
    if (is_choice(first) && is_choice(second)) return meaning(first).same_value(meaning(second));
    return first.is_number() && second.is_number() ? first.number() == second.number()
                                                   : first.same_value(second);
  }

  const Key& key_at(const std::string& path) const {
    return *std::ranges::find(keys_, path, &Key::path);
  }

  [[noreturn]] static void conflict(const std::string& name, const Node& value,
                                    const Given& given) {
    throw InputError("{}, but {} says {} = {}; make them agree, or remove one", given.stated(),
                     value.origin, name, value.brief());
  }

  void set(const std::string& name, const Node& value, const std::string& path, Node meant) {
    const Key& key = key_at(path);
    if (const Given given = look_up(tree_, key);
        given.is_set() && !mean_the_same(key, *given.value, meant))
      conflict(name, value, given);
    meant.origin = value.origin;
    tree_.entry_at(path) = std::move(meant);
  }

  void take_precision(const std::string& name, const Node& value, const std::string& precision) {
    if (!value.is(Node::Kind::boolean))
      throw InputError("{}: {} must be true or false", value.origin, name);
    if (value.integer != 0) return set(name, value, "trainer.precision", Node::of(precision));
    const Key& key = key_at("trainer.precision");
    if (const Given given = look_up(tree_, key);
        given.is_set() && mean_the_same(key, *given.value, Node::of(precision)))
      conflict(name, value, given);
  }

  void take(const std::string& name, const Node& value) {
    if (deck_names.contains(name)) return set(name, value, deck_names.at(name), value);
    if (name == "fp16.enabled") return take_precision(name, value, "16");
    if (name == "bf16.enabled") return take_precision(name, value, "bf16");
    if (name == "fp16.initial_scale_power" && value.is_number())
      return set(name, value, "model.native_amp_init_scale", Node::of(std::exp2(value.number())));
    if (const std::string type = lower_case(value.text);
        name == "optimizer.type" && (type == "adam" || type == "adamw" || type == "lamb"))
      return set(name, value, "model.optim.name",
                 Node::of(std::string(type == "lamb" ? "lamb" : "fused_adam")));
    if (!only_values.contains(name) || value.is(Node::Kind::text) ||
        value.number() != only_values.at(name))
      throw InputError("{}: proa does not do DeepSpeed's {} = {}; remove it{}", value.origin, name,
                       value.brief(),
                       name.starts_with("scheduler") ? ", and set model.optim.sched" : "");
  }

  const std::deque<Key>& keys_;
  Node& tree_;
};

}  // namespace

std::vector<std::string> merge_deepspeed(const Node& file, const std::deque<Key>& keys,
                                         Node& tree) {
  Merger merger(keys, tree);
  merger.merge(file, "");
  const Node* fp16 = file.find("fp16.enabled");
  if (fp16 && fp16->integer != 0 && !tree.find("model.native_amp_init_scale"))
    tree.entry_at("model.native_amp_init_scale") = Node::of(0x1p16);  // DeepSpeed's default
  return merger.unused_keys;
}

}  // namespace proa::deck
