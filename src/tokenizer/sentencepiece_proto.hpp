#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace proa::tokenizer {

/// Parses a protocol buffer that SentencePiece has already accepted. We need the model's settings,
/// which its library does not expose.
class Message {
 public:
  explicit Message(std::string_view bytes) {
    const auto variable = [&] {
      std::uint64_t value = 0;
      for (unsigned shift = 0; !bytes.empty(); shift += 7) {
        const auto byte = static_cast<std::uint8_t>(bytes.front());
        bytes.remove_prefix(1);
        value |= std::uint64_t{byte & 0x7FU} << (shift % 64);
        if (byte < 0x80) break;
      }
      return value;
    };
    while (!bytes.empty()) {
      const std::uint64_t tag = variable(), field = tag >> 3U, wire = tag & 7U;
      if (wire == 0) {
        numbers_[field] = variable();
        continue;
      }
      const std::uint64_t length = wire == 2 ? variable() : (wire == 1 ? 8 : 4);
      bytes.remove_prefix(strings_[field].emplace_back(bytes.substr(0, length)).size());
    }
  }

  std::uint64_t number(std::uint64_t field, std::uint64_t fallback) const {
    return numbers_.contains(field) ? numbers_.at(field) : fallback;
  }
  std::vector<std::string_view> list(std::uint64_t field) const {
    return strings_.contains(field) ? strings_.at(field) : std::vector<std::string_view>();
  }
  std::string_view bytes(std::uint64_t field) const {
    return strings_.contains(field) ? strings_.at(field).back() : "";
  }

 private:
  std::map<std::uint64_t, std::uint64_t> numbers_;
  std::map<std::uint64_t, std::vector<std::string_view>> strings_;
};

/// The field numbers and values of sentencepiece_model.proto.
namespace proto {
constexpr int pieces = 1, trainer = 2, normalizer = 3;
constexpr int text = 1, score = 2, type = 3;
constexpr int normal = 1, unknown = 2, control = 3, user_defined = 4;
constexpr int model_type = 3, splits_at_spaces = 22, whitespace_as_suffix = 24, byte_fallback = 35,
              unigram = 1, byte_pairs = 2;
constexpr int rule_name = 1, character_map = 2, dummy_prefix = 3, trims_spaces = 4;
}  // namespace proto

}  // namespace proa::tokenizer
