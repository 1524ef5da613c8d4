// Lets a command take a transformers folder wherever it takes a checkpoint.
#pragma once

#include <filesystem>

#include "generate/loaded_model.hpp"

namespace proa::cli {

/// Collective. `path` is a checkpoint, a run directory or a transformers folder.
generate::LoadedModel load_model(const std::string& path, const std::vector<std::string>& overrides,
                                 const parallel::Communicator& world);

/// The checkpoint file for such a path. A folder is imported into a temporary one, in TMPDIR.
class CheckpointFile {
 public:
  explicit CheckpointFile(const std::string& source);
  CheckpointFile(const CheckpointFile&) = delete;
  CheckpointFile& operator=(const CheckpointFile&) = delete;
  ~CheckpointFile();

  const std::string& path() const { return path_; }
  /// What to call it in messages.
  const std::string& name() const { return name_; }

 private:
  std::string path_, name_;
  bool is_temporary_ = false;
};

}  // namespace proa::cli
