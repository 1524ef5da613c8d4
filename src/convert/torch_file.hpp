#pragma once

#include <optional>

#include "deck/syntax/node.hpp"
#include "io/pickle.hpp"
#include "io/tensor_file.hpp"

namespace proa::convert {

/// Reads a file from torch.save, in the zip or the legacy format, without executing its pickle.
class TorchFile {
 public:
  explicit TorchFile(io::FileBytes file);

  /// The model's state dict, either at the top level or where Lightning or DeepSpeed nests it.
  io::TensorFile tensors() const;
  /// The settings that Lightning saved with a NeMo model, if there are any.
  std::optional<deck::Node> settings() const;

 private:
  void read_zip();
  void read_stream();
  io::StoredTensor tensor_of(std::string name, const io::Pickled& call) const;
  /// Runs `work`, and adds the file's name to any InputError.
  template <class Work>
  auto naming_file(const Work& work) const;

  io::FileBytes file_;
  std::unique_ptr<io::Pickle> pickle_;
  std::map<std::string, Range, std::less<>> storages_;
};

}  // namespace proa::convert
