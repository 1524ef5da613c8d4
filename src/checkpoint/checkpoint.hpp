#pragma once

#include <map>
#include <string>
#include <vector>

#include "checkpoint/hdf5_file.hpp"
#include "checkpoint/run_record.hpp"
#include "parallel/compute_context.hpp"
#include "parallel/sharded_tensor.hpp"

namespace proa::checkpoint {

/// Prefixes each tensor's name with a checkpoint group, such as "model".
std::vector<parallel::ShardedTensor> in_group(const std::string& group,
                                              std::vector<parallel::ShardedTensor> tensors);

/// A slight underestimate of the checkpoint's size on disk.
Index stored_bytes(const RunRecord& record, const std::vector<parallel::ShardedTensor>& tensors);

/// Writes all of a checkpoint but its tensors.
void write_record(const RunRecord& record, Hdf5File& file);

/// Collective. A whole `CheckpointSave`, in the foreground.
void save_checkpoint(const std::string& path, const parallel::Grid& grid, const RunRecord& record,
                     const std::vector<parallel::ShardedTensor>& tensors);

/// Saves weights from a single rank, with only one tensor in host memory at a time.
void save_checkpoint(const std::string& path, const RunRecord& record,
                     const std::vector<DatasetInfo>& tensors,
                     const std::function<std::vector<float>(const DatasetInfo&)>& values_of);

/// An open checkpoint. Whatever is read from it is checked against its checksum.
class Checkpoint {
 public:
  explicit Checkpoint(const std::string& path);

  const std::string& path() const { return file_.path(); }
  Index format_version() const { return version_; }
  const RunRecord& record() const { return record_; }
  const std::map<std::string, DatasetInfo>& datasets() const { return datasets_; }

  /// Collective: each rank reads the shards that it holds. Any parallel layout can load the file.
  void load(const parallel::Grid& grid, const std::vector<parallel::ShardedTensor>& tensors) const;
  /// Reads one whole tensor into host memory.
  std::vector<float> read_tensor(const std::string& name) const;
  /// Checks every dataset against its checksum, a few rows at a time. The ranks share the work.
  void verify(const parallel::Communicator& ranks = {}) const;
  bool has_optimizer_state() const;

 private:
  const DatasetInfo& find(const std::string& name, Stored type) const;
  void require_checksum(const std::string& name, std::uint64_t sum, std::uint64_t copies = 1) const;
  template <class Container>
  Container read_whole(const std::string& name, Stored type) const;
  void read_record();
  std::uint64_t read_slice(const Device& device, const parallel::ShardedTensor& tensor) const;

  Hdf5File file_;
  Index version_ = 0;
  std::map<std::string, DatasetInfo> datasets_;
  RunRecord record_;
};

tokenizer::Tokenizers stored_tokenizers(const Checkpoint& checkpoint);
std::vector<StoredTokenizer> as_stored(const tokenizer::Tokenizers& tokenizers);

}  // namespace proa::checkpoint
