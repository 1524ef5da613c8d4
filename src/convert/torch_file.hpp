#pragma once

#include <optional>

#include "deck/syntax/node.hpp"
#include "io/pickle.hpp"
#include "io/tensor_file.hpp"

namespace proa::convert {

/// What torch.save wrote, as a zip or in the older stream. Its pickle is read as data.
class TorchFile {
 public:
  explicit TorchFile(io::FileBytes file);

  /// The model's: the file's own dict, or the one that Lightning or DeepSpeed keep them in.
  io::TensorFile tensors() const;
  /// The settings that Lightning saved with a NeMo model, if there are any.
  std::optional<deck::Node> settings() const;

 private:
  void read_zip();
  void read_stream();
  io::StoredTensor tensor_of(std::string name, const io::Pickled& call) const;
  /// Names the file in any error.
  template <class Work>
  auto naming_file(const Work& work) const;

  io::FileBytes file_;
  std::unique_ptr<io::Pickle> pickle_;
  std::map<std::string, Range, std::less<>> storages_;
};

}  // namespace proa::convert
