#include "deck/keys/deck_kind.hpp"

#include <array>

#include "base/errors.hpp"

namespace proa::deck {
namespace {

/// The key by which a task's decks are recognised.
struct TaskSign {
  TaskKind task;
  const char* path;
  const char* task_name;
};

constexpr std::array task_signs{
    TaskSign{TaskKind::translation, "model.train_ds", "translation"},
    TaskSign{TaskKind::pretraining, "model.data.data_prefix", "pre-training"},
    TaskSign{TaskKind::fine_tuning, "model.data.train_ds", "fine-tuning"},
};

bool has(const Node& deck, std::string_view path) {
  const Node* node = deck.find(path);
  return node && !node->is(Node::Kind::null);
}

}  // namespace

TaskKind task_of(const Node& deck) {
  const TaskSign* found = nullptr;
  for (const TaskSign& sign : task_signs) {
    if (!has(deck, sign.path)) continue;
    if (found)
      throw InputError("{}: {} asks for {}, and {} for {}; remove one",
                       deck.find(found->path)->origin, found->path, found->task_name, sign.path,
                       sign.task_name);
    found = &sign;
  }
  if (found && found->task != TaskKind::pretraining) return found->task;
  // A published model gets a task from the held-out data on which it is evaluated.
  for (const std::string held_out : {"validation_ds", "test_ds"})
    if (!found && has(deck, "model.data." + held_out) && !has(deck, "model.encoder_tokenizer"))
      return TaskKind::fine_tuning;
  if (!found && (has(deck, "model.validation_ds") || has(deck, "model.test_ds")))
    return TaskKind::translation;
  // The stored settings of a translation model may name no data, but they name its tokenizers.
  return has(deck, "model.encoder_tokenizer") ? TaskKind::translation : TaskKind::pretraining;
}

bool pretrains_bert(const Node& deck) {
  const Node* objective = deck.find("model.data.dataset_type");
  return objective && objective->text == "bert";
}

bool is_flat(const Node& deck) {
  return !has(deck, "model.encoder") || !has(deck, "model.decoder");
}

}  // namespace proa::deck
