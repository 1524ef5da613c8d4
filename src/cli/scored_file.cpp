#include "cli/scored_file.hpp"

#include "base/words.hpp"

namespace proa::cli {

ScoredFile::ScoredFile(const std::string& path, const io::RecordQuery& query)
    : count{path == "-" ? "standard input" : path} {
  for (io::Record& record : io::read_records(path, query)) {
    const io::FieldValues& values = texts.emplace_back(std::move(record.fields.front()));
    ++count.all;
    if (!trimmed(join(values, "")).empty()) count.to_last_text = count.all;
  }
}

}  // namespace proa::cli
