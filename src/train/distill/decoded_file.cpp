#include "train/distill/decoded_file.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/files.hpp"

namespace proa::train {

DecodedFile::DecodedFile(std::string path)
    : path_(std::move(path)),
      record_path_(std::filesystem::path(path_).replace_extension(".progress.json")) {
  const std::string text = read_if_present(record_path_);
  if (text.empty()) {
    if (size_if_regular(path_) > 0)
      throw InputError(
          "{} exists, but {} does not; move it away, or choose another "
          "model.distillation.corpus_dir",
          path_, record_path_);
    return;
  }
  try {
    const auto record = nlohmann::json::parse(text);
    origin_ = record.at("origin");
    counts_ = record.at("counts");
    sources_done_ = record.at("sources_done");
    bytes_ = record.at("bytes");
    is_complete_ = record.at("complete");
  } catch (const nlohmann::json::exception& error) {
    throw InputError("{} is damaged: {}. Remove it and the file beside it to decode again",
                     record_path_, error.what());
  }
  // A complete file is an ordinary corpus, which its owner may have filtered further.
  if (size_if_regular(path_) < (is_complete_ ? 1 : bytes_))
    throw InputError(
        "{} has lost text since it was written. Remove it and the file beside it to decode again",
        path_);
}

void DecodedFile::begin(const Origin& origin) {
  origin_ = origin;
  write_record();
  append_to_file(path_, "");
  std::filesystem::resize_file(path_, bytes_);
}

void DecodedFile::append(const std::string& lines, Index sources, const Counts& counts) {
  append_to_file(path_, lines);
  sync_file(path_);
  bytes_ += std::ssize(lines);
  sources_done_ += sources;
  for (const auto& [outcome, count] : counts) counts_[outcome] += count;
  write_record();
}

void DecodedFile::finish() {
  is_complete_ = true;
  write_record();
}

void DecodedFile::write_record() const {
  const nlohmann::json record{{"origin", origin_},
                              {"counts", counts_},
                              {"sources_done", sources_done_},
                              {"bytes", bytes_},
                              {"complete", is_complete_}};
  write_file(record_path_, record.dump(2) + '\n');
}

}  // namespace proa::train
