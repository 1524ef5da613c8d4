#pragma once

#include <memory>
#include <string>
#include <vector>

#include "data/pairs/pair_loading.hpp"
#include "tasks/held_out.hpp"
#include "tokenizer/extension.hpp"

namespace proa::tasks {

/// The data of a run, in the one form that the training loop sees.
struct TaskData {
  data::SampleStream training;
  /// The training corpora's names in metrics. It is empty in fine-tuning, and in translation with a
  /// single corpus.
  std::vector<std::string> corpus_names;
  std::vector<HeldOut> validation;
  /// The samples or batches in one pass over all training corpora. It is 0 in pre-training.
  Index epoch_size = 0;
  /// Lines that describe the data in the start-up summary.
  std::vector<std::string> description;
  /// What became of the text of each training corpus, by the corpus's name.
  std::vector<std::pair<std::string, data::TextAccount>> accounts;

  /// Keeps the account, and adds it to the description.
  void add_account(const std::string& name, const data::TextAccount& account);
  /// The description, followed by the account of each validation set that loses text.
  std::vector<std::string> describe() const;
  void warn_of_lost_text() const;
};

/// What a run trains on and how it is evaluated: pre-training, translation or fine-tuning. Each
/// task has a folder beside this file.
class Task {
 public:
  explicit Task(deck::Config config) : config_(std::move(config)) {}
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  /// Throws if the deck lacks something that only training needs.
  virtual void check_trainable() const {}
  /// Whether the training data ends. An endless blend has no epochs.
  virtual bool has_epochs() const { return true; }

  // A run calls the next three in this order.

  /// Checks what needs no tokenizer, so that a mistake is found before a tokenizer is trained.
  virtual void open_text() {}
  /// Collective. Does the work on the training text that the ranks share.
  virtual void tokenize(const tokenizer::Tokenizers& /*tokenizers*/,
                        const data::PairLoader& /*loader*/) {}
  virtual TaskData open(const tokenizer::Tokenizers& tokenizers) const = 0;
  /// Calls `visit` for each text of the training data, without a tokenizer.
  virtual void visit_training_text(const tokenizer::TextVisitor& visit) const;
  /// The files of text that the three read in full.
  virtual std::vector<std::string> text_files() const { return {}; }
  /// The held-out sets alone, for `proa evaluate`.
  virtual std::vector<HeldOut> open_held_out(const tokenizer::Tokenizers& tokenizers,
                                             Use use) const = 0;

  /// The metrics that a run may monitor, without their "val_" prefix.
  virtual std::vector<std::string> score_names() const { return {}; }
  /// Fills in `result.scores` from the model's outputs.
  virtual void score(const HeldOut& /*set*/, SetResult& /*result*/) const {}
  /// Combines the losses of all sets into one. The default is their unweighted mean.
  virtual double overall_loss(const std::vector<SetResult>& results) const;
  /// Writes the model's outputs to the files that the deck names, if it names any.
  virtual void save_outputs(const HeldOut& /*set*/, const SetResult& /*result*/,
                            Use /*use*/) const {}

  /// The settings that decide the size of a held-out set, for the message when it is empty.
  virtual std::string held_out_keys(Use use) const;
  /// Whether the set is one of labels, for which `write_submission` can write a file.
  virtual bool has_submission_format(const HeldOut& /*set*/) const { return false; }
  /// Writes the predictions into `folder`, and returns the file's path.
  virtual std::string write_submission(const HeldOut& set, const SetResult& result,
                                       const std::string& folder) const;
  /// Throws if evaluating the set would give neither a score nor a file of outputs.
  virtual void require_some_result(const HeldOut& /*set*/) const {}

 protected:
  const deck::Config& config() const { return config_; }

 private:
  deck::Config config_;
};

std::unique_ptr<Task> make_task(const deck::Config& config);

}  // namespace proa::tasks
