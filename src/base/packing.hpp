// Turns values into bytes and back, to send them to another rank of the same job. A struct takes
// part by listing its members in `serialize`.
#pragma once

#include <cstring>
#include <map>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace proa {

template <class Value>
concept PackedAsIs = std::is_arithmetic_v<Value> || std::is_enum_v<Value>;
template <class Value>
concept PackedByMembers = std::is_class_v<Value> && !std::ranges::range<Value>;

class Packer {
 public:
  template <class... Values>
  void operator()(Values&... values) {
    (add(values), ...);
  }

  std::string take_bytes() { return std::move(bytes_); }

 private:
  template <PackedAsIs Value>
  void add(Value value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  template <PackedByMembers Value>
  void add(Value& value) {
    value.serialize(*this);
  }

  /// A string or a vector.
  template <std::ranges::contiguous_range List>
  void add(List& list) {
    add(list.size());
    if constexpr (PackedAsIs<typename List::value_type>)
      bytes_.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof(list[0]));
    else
      for (auto& item : list) add(item);
  }

  template <class Key, class Value>
  void add(std::map<Key, Value>& map) {
    add(map.size());
    for (auto& [key, value] : map) (*this)(key, value);
  }

  std::string bytes_;
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : bytes_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (read(values), ...);
  }

 private:
  void copy_out(void* destination, std::size_t count) {
    if (count > 0) std::memcpy(destination, bytes_.data(), count);
    bytes_.remove_prefix(count);
  }

  std::size_t read_size() {
    std::size_t size = 0;
    read(size);
    return size;
  }

  template <PackedAsIs Value>
  void read(Value& value) {
    copy_out(&value, sizeof value);
  }

  template <PackedByMembers Value>
  void read(Value& value) {
    value.serialize(*this);
  }

  template <std::ranges::contiguous_range List>
  void read(List& list) {
    list.resize(read_size());
    if constexpr (PackedAsIs<typename List::value_type>)
      copy_out(list.data(), list.size() * sizeof(list[0]));
    else
      for (auto& item : list) read(item);
  }

  template <class Key, class Value>
  void read(std::map<Key, Value>& map) {
    for (std::size_t left = read_size(); left > 0; --left) {
      Key key{};
      read(key);
      read(map[key]);
    }
  }

  std::string_view bytes_;
};

template <class Value>
std::string pack(Value value) {
  Packer packer;
  packer(value);
  return packer.take_bytes();
}

template <class Value>
Value unpack(std::string_view bytes) {
  Value value{};
  Unpacker{bytes}(value);
  return value;
}

}  // namespace proa
