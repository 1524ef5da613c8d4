#pragma once

#include "data/pairs/pair_reader.hpp"

namespace proa::train {

/// A text for the teacher to decode. One from monolingual text has no references.
struct TeacherSource {
  std::string text;
  std::vector<std::string> references;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(text, references);
  }
};

/// Reads the sources of a training corpus, and then the lines of its monolingual files.
class TeacherSources {
 public:
  /// `settings` say which bad records may be left out.
  TeacherSources(data::PairInput pairs, std::vector<std::string> monolingual,
                 const data::PairFiles& settings);

  /// Returns fewer than `count` only at the end.
  std::vector<TeacherSource> read(Index count);

 private:
  std::optional<TeacherSource> next_of_pairs();
  std::optional<TeacherSource> next_monolingual();

  data::PairInput input_;
  const data::PairFiles& settings_;
  /// It is absent once it has reached its end.
  std::optional<data::PairReader> pairs_;
  std::vector<std::string> monolingual_;
  std::size_t files_opened_ = 0;
  std::unique_ptr<io::RecordReader> lines_;
};

}  // namespace proa::train
