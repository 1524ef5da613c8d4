#pragma once

#include <optional>

#include "convert/tensor_file.hpp"
#include "deck/node.hpp"
#include "text/pickle.hpp"

namespace proa {

/// What torch.save wrote, as a zip or in the older stream. Its pickle is read as data.
class TorchFile {
 public:
  explicit TorchFile(FileBytes file);

  /// The model's: the file's own dict, or the one that Lightning or DeepSpeed keep them in.
  TensorFile tensors() const;
  /// The settings that Lightning saved with a NeMo model, if there are any.
  std::optional<Node> settings() const;

 private:
  void read_zip();
  void read_stream();
  StoredTensor tensor_of(std::string name, const Pickled& call) const;
  /// Names the file in any error.
  template <class Work>
  auto naming_file(const Work& work) const;

  FileBytes file_;
  std::unique_ptr<Pickle> pickle_;
  std::map<std::string, Range, std::less<>> storages_;
};

}  // namespace proa
