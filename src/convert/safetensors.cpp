#include "convert/safetensors.hpp"

#include <nlohmann/json.hpp>

#include "base/errors.hpp"

namespace proa {

Safetensors::Safetensors(std::string path) : path_(std::move(path)), file_(path_) {
  constexpr std::size_t length_bytes = 8;
  const std::string_view all = file_.bytes();
  if (all.size() < length_bytes || file_.at<std::uint64_t>(0) > all.size() - length_bytes)
    throw InputError("{} is not a safetensors file, or is truncated", path_);
  const std::string_view header = all.substr(length_bytes, file_.at<std::uint64_t>(0));
  const std::string_view data = all.substr(length_bytes + header.size());
  try {
    const auto described = nlohmann::json::parse(header);
    for (const auto& [name, entry] : described.items()) {
      if (name == "__metadata__") continue;
      const auto [first, end] = entry.at("data_offsets").get<std::array<std::size_t, 2>>();
      if (first > end || end > data.size())
        throw InputError("{} is truncated: {} lies beyond its end", path_, name);
      entries_[name] = {entry.at("dtype"), entry.at("shape"), data.substr(first, end - first)};
    }
  } catch (const nlohmann::json::exception& error) {
    throw InputError("{} is not a safetensors file: {}", path_, error.what());
  }
}

std::vector<std::string> Safetensors::names() const {
  std::vector<std::string> found;
  for (const auto& [name, entry] : entries_) found.push_back(name);
  return found;
}

const Safetensors::Entry& Safetensors::find(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) throw InputError("{} lacks the tensor {}", path_, name);
  return found->second;
}

const std::vector<std::int64_t>& Safetensors::shape(const std::string& name) const {
  return find(name).shape;
}

template <class Value>
std::vector<Value> Safetensors::values(const std::string& name, std::string_view type) const {
  const Entry& entry = find(name);
  if (entry.type != type) throw InputError("{}: {} is {}, not {}", path_, name, entry.type, type);
  double count = 1;
  for (const std::int64_t size : entry.shape)
    count *= static_cast<double>(std::max<std::int64_t>(size, 0));
  if (count == 0 || count * sizeof(Value) != static_cast<double>(entry.bytes.size()))
    throw InputError("{}: the size of {} does not fit its shape", path_, name);
  std::vector<Value> result(entry.bytes.size() / sizeof(Value));
  std::memcpy(result.data(), entry.bytes.data(), entry.bytes.size());
  return result;
}

std::vector<float> Safetensors::floats(const std::string& name) const {
  return values<float>(name, "F32");
}

std::vector<std::int64_t> Safetensors::integers(const std::string& name) const {
  return values<std::int64_t>(name, "I64");
}

}  // namespace proa
