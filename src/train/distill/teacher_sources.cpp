#include "train/distill/teacher_sources.hpp"

#include "base/words.hpp"

namespace proa::train {

TeacherSources::TeacherSources(data::PairInput pairs, std::vector<std::string> monolingual,
                               const data::PairFiles& settings)
    : input_(std::move(pairs)),
      settings_(settings),
      pairs_(std::in_place, input_),
      monolingual_(std::move(monolingual)) {}

std::vector<TeacherSource> TeacherSources::read(Index count) {
  std::vector<TeacherSource> sources;
  while (std::ssize(sources) < count) {
    std::optional<TeacherSource> source = next_of_pairs();
    if (!source) source = next_monolingual();
    if (!source) break;
    sources.push_back(*std::move(source));
  }
  return sources;
}

std::optional<TeacherSource> TeacherSources::next_of_pairs() {
  while (pairs_) {
    std::optional<io::Record> record = pairs_->next();
    if (!record) break;
    data::TextPair pair = data::to_text_pair(*std::move(record), input_);
    data::require_droppable(pair.defect, pair.message, settings_.cleaning, settings_.section);
    if (pair.defect != data::TextPair::Defect::none) continue;
    // A blank reference says nothing about a translation.
    std::erase_if(pair.targets, [](const std::string& text) { return trimmed(text).empty(); });
    return TeacherSource{std::move(pair.source), std::move(pair.targets)};
  }
  pairs_.reset();
  return std::nullopt;
}

std::optional<TeacherSource> TeacherSources::next_monolingual() {
  while (true) {
    std::optional<io::Record> line = lines_ ? lines_->next() : std::nullopt;
    if (!line && files_opened_ == monolingual_.size()) return std::nullopt;
    if (!line) {
      lines_ = io::open_records(monolingual_[files_opened_++], {});
    } else if (line->fault == io::Record::Fault::none) {
      return TeacherSource{.text = line->fields.front().front()};
    } else {
      data::require_droppable(data::TextPair::Defect::bad_encoding,
                              line->describe_fault(monolingual_[files_opened_ - 1]),
                              settings_.cleaning, settings_.section);
    }
  }
}

}  // namespace proa::train
