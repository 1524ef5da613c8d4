#pragma once

#include "generate/translate.hpp"
#include "train/distill/decoded_file.hpp"
#include "train/distill/teacher_sources.hpp"

namespace proa::train {

/// The teacher's pairs for some sources.
struct TeacherPairs {
  /// The outcomes that are counted. Any other name is a reason for dropping a source.
  static constexpr const char* kept = "kept";
  static constexpr const char* unreferenced = "kept with no reference";
  static constexpr const char* cut = "sources cut for the teacher";

  /// JSON Lines, with the fields `source` and `target`.
  std::string lines;
  DecodedFile::Counts counts;
};

/// Collective. Decodes the sources, each after `prefix`, and keeps for each the hypothesis that is
/// nearest to its references, unless that has less than `least_chrf`. Only rank 0 gets the pairs.
/// It returns nothing if the translator was told to stop.
std::optional<TeacherPairs> decode_pairs(const generate::Translator& translator,
                                         const std::vector<TeacherSource>& sources,
                                         const std::string& prefix, double least_chrf,
                                         const parallel::Communicator& world);

/// Says what became of the sources, as in "980 pairs kept; dropped: 20 below min_chrf".
std::string describe_outcomes(DecodedFile::Counts counts);

}  // namespace proa::train
