#pragma once

#include "convert/pretrained.hpp"

namespace proa::train {

/// How the teacher is asked for the targets of one training corpus.
struct TeacherPrompt {
  /// These are in the teacher's codes.
  std::string source_language, target_language;
  std::string prefix;

  std::string describe() const;
};

/// Returns one for each of the student's training corpora. It throws if the teacher is known not
/// to write their languages.
std::vector<TeacherPrompt> teacher_prompts(const deck::Config& student,
                                           const convert::PretrainedModel& teacher);

}  // namespace proa::train
