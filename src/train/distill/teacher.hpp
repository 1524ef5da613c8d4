#pragma once

#include <memory>

#include "convert/pretrained.hpp"
#include "pipeline/executor.hpp"

namespace proa::train {

/// Opens the model that the student's deck names as its teacher. Its weights are read later.
std::shared_ptr<const convert::PretrainedModel> open_teacher(const deck::Config& student);

/// Tells teachers apart. It reads all the weights.
std::string checksum_of_weights(const convert::PretrainedModel& teacher);

/// Throws unless the teacher can read the student's samples, and scores the same tokens.
void require_shared_vocabulary(const convert::PretrainedModel& teacher, const deck::Config& student,
                               const tokenizer::Tokenizers& tokenizers, model::EmbeddingRows rows);

/// A teacher on the student's ranks, in the student's layout and precision.
class Teacher {
 public:
  /// Collective.
  Teacher(const convert::PretrainedModel& model, const deck::Config& student,
          const parallel::Grid& grid);

  const deck::Config& config() const { return config_; }
  const model::Stage& stage() const { return stage_; }

  /// Collective. Runs the samples as far as the head, in the student's micro-batches. Returns the
  /// function that gives their logits, a chunk at a time, so that they are never all in memory.
  pipeline::TeacherLogits run(std::span<const Sample> samples, Index micro_batches) const;

 private:
  deck::Config config_;
  model::Stage stage_;
};

}  // namespace proa::train
