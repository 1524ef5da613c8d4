#include "io/safetensors.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "kernels/portable/storage.hpp"

namespace proa::io {
namespace {

constexpr Index length_bytes = 8;

StoredTensor::Type type_named(const std::string& name) {
  using Type = StoredTensor::Type;
  static const std::map<std::string, Type> types{{"F64", Type::f64},
                                                 {"F32", Type::f32},
                                                 {"F16", Type::f16},
                                                 {"BF16", Type::bf16},
                                                 {"I64", Type::i64}};
  return types.contains(name) ? types.at(name) : Type::other;
}

template <class Stored>
void write_as(const TensorToWrite& tensor, NewFile& file) {
  const std::vector<float> values = tensor.values();
  std::vector<Stored> stored(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    if (!std::isfinite(static_cast<float>(stored[i] = values[i])))
      throw InputError("{} holds {}, which is too large for that type; use bfloat16", tensor.name,
                       values[i]);
  file.write({reinterpret_cast<const char*>(stored.data()), stored.size() * sizeof(Stored)});
}

}  // namespace

TensorFile read_safetensors(const std::string& path) {
  const FileBytes file = FileBytes::of(path);
  const Index size = std::ssize(file.bytes),
              header = size < length_bytes ? -1 : file.mapping->at<Index>(0);
  if (header < 0 || header > size - length_bytes)
    throw InputError("{} is not a safetensors file, or is truncated", path);
  const Index start = length_bytes + header;
  TensorFile read{path};
  try {
    const auto described = nlohmann::json::parse(file.bytes.substr(length_bytes, header));
    for (const auto& [name, entry] : described.items()) {
      if (name == "__metadata__") continue;
      const auto [first, end] = entry.at("data_offsets").get<std::array<Index, 2>>();
      if (first < 0 || first > end || end > size - start)
        throw InputError("{} is truncated: {} lies beyond its end", path, name);
      read.tensors[name] = {.name = name,
                            .type = type_named(entry.at("dtype")),
                            .shape = entry.at("shape"),
                            .storage = file.member("", {start + first, end - first})};
    }
  } catch (const nlohmann::json::exception& error) {
    throw InputError("{} is not a safetensors file: {}", path, error.what());
  }
  return read;
}

void write_safetensors(const std::string& path, const std::vector<TensorToWrite>& tensors,
                       DType type) {
  constexpr std::array type_names{"F32", "BF16", "F16"};
  nlohmann::ordered_json described{{"__metadata__", {{"format", "pt"}}}};
  Index end = 0;
  for (const TensorToWrite& tensor : tensors) {
    Index bytes = bytes_of(type);
    for (const Index size : tensor.shape) bytes *= size;
    described[tensor.name] = {{"dtype", type_names.at(static_cast<std::size_t>(type))},
                              {"shape", tensor.shape},
                              {"data_offsets", {end, end + bytes}}};
    end += bytes;
  }
  std::string header = described.dump();
  header.resize(divide_up(std::ssize(header), length_bytes) * length_bytes, ' ');
  NewFile file(path);
  file.write_value(std::ssize(header));
  file.write(header);
  for (const TensorToWrite& tensor : tensors) {
    if (type == DType::f32) write_as<float>(tensor, file);
    if (type == DType::bf16) write_as<portable::Bf16>(tensor, file);
    if (type == DType::f16) write_as<portable::F16>(tensor, file);
  }
  file.commit();
}

}  // namespace proa::io
