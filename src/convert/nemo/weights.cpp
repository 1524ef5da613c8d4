#include "convert/nemo/weights.hpp"

#include <algorithm>
#include <charconv>
#include <deque>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "convert/nemo/layout.hpp"

namespace proa::convert {
namespace {

/// NeMo stores a shared embedding under both stacks' names, and on the last stage under a third.
std::vector<std::string> names_of(const std::string& parameter, const std::string& name,
                                  const model::ModelConfig& model) {
  std::vector<std::string> names{name};
  if (parameter.starts_with("embedding/"))
    names.push_back(replaced(name, ".encoder_", ".decoder_"));
  if (model.tie_head && name == "enc_dec_model.encoder_embedding.word_embeddings.weight")
    names.emplace_back("enc_dec_model.word_embeddings.weight");
  return names;
}

/// How one of our parameters lies in the shards.
struct NemoPlacement {
  NemoSource source;
  Index rows = 1, columns = 1;
  model::Split split = model::Split::none;
  bool vector = false;
  /// Each rank stores a whole position bias, but trains only the part for its own heads.
  bool whole_on_each = false;
  Index ranks = 1;

  Index share(Index size, model::Split axis) const {
    return split == axis && !whole_on_each ? size / ranks : size;
  }

  std::vector<Index> shard_shape() const {
    if (vector) return {source.parts * share(columns, model::Split::columns)};
    return {source.parts * share(rows, model::Split::rows), share(columns, model::Split::columns)};
  }

  void insert(const std::vector<float>& stored, Index rank, std::vector<float>& whole) const {
    const std::vector<float> part = source.extract(stored);
    const Index height = share(rows, model::Split::rows);
    const Index width = share(columns, model::Split::columns);
    const Range own =
        split == model::Split::columns ? even_share(columns, ranks, rank) : Range{0, columns};
    for (Index row = 0; row < height; ++row)
      std::copy_n(
          &part[row * width + (whole_on_each ? own.first : 0)], own.count,
          &whole[((split == model::Split::rows ? rank * height : 0) + row) * columns + own.first]);
  }
};

NemoPlacement placement_of(const model::Parameter& parameter, NemoSource source, Index ranks) {
  const parallel::ShardedTensor& weight = parameter.weight;
  const model::Split split = parameter.spec.split;
  if (split != model::Split::none &&
      (split == model::Split::rows ? weight.whole_rows : weight.whole_columns) % ranks != 0)
    throw InputError("the model's settings give {} a shape that {} tensor ranks cannot share",
                     source.name, ranks);
  source.groups = std::max<Index>(source.groups / ranks, 1);
  const bool is_position_bias =
      source.name.find("_relative_position_embedding") != std::string::npos;
  return {.source = source,
          .rows = weight.whole_rows,
          .columns = weight.whole_columns,
          .split = split,
          .vector = weight.vector,
          .whole_on_each = is_position_bias,
          .ranks = ranks};
}

}  // namespace

io::TensorFile join_stages(const std::vector<io::TensorFile>& stages) {
  constexpr std::string_view mark = ".model.layers.";
  io::TensorFile joined{stages.front().path + (stages.size() > 1 ? " with its later stages" : "")};
  std::map<std::string, Index> layers;
  for (const io::TensorFile& stage : stages) {
    std::map<std::string, Index> earlier = layers;
    for (const auto& [stored_name, tensor] : stage.tensors) {
      std::string name = replaced(stored_name, "enc_dec_model.module.", "enc_dec_model.");
      if (const std::size_t place = name.find(mark); place != std::string::npos) {
        const std::string stack = name.substr(0, place + mark.size());
        std::uint16_t own = 0;
        const char* rest = std::from_chars(&name[stack.size()], name.data() + name.size(), own).ptr;
        const Index number = earlier[stack] + own;
        layers[stack] = std::max(layers[stack], number + 1);
        name = fmt::format("{}{}{}", stack, number, rest);
      }
      joined.tensors.emplace(name, tensor);
    }
  }
  return joined;
}

model::EmbeddingRows nemo_embedding_rows(const NemoShards& shards,
                                         const model::ModelConfig& model) {
  const auto rows = [&](const char* stack) {
    const std::string name =
        fmt::format("enc_dec_model.{}_embedding.word_embeddings.weight", stack);
    return std::min<Index>(shards.front().size_of(name, 0), 1 << 30) * std::ssize(shards);
  };
  const Index encoder = rows("encoder");
  const Index decoder = model.share_embeddings ? encoder : rows("decoder");
  return {encoder, decoder == encoder ? 0 : decoder};
}

Weights nemo_weights(const NemoShards& shards, const model::Model& model) {
  const bool fused_gates = std::ranges::none_of(shards.front().tensors, [](const auto& entry) {
    return entry.first.find("dense_h_to_4h_2") != std::string::npos;
  });
  std::deque<Claims> claims(shards.begin(), shards.end());
  Weights weights;
  for (const model::Parameter* parameter : model.parameters().all()) {
    const std::string& name = parameter->spec.name;
    const NemoPlacement placement = placement_of(
        *parameter, nemo_source(name, model.config(), fused_gates), std::ssize(shards));
    std::vector<std::vector<io::StoredTensor>> by_rank;
    for (Claims& rank : claims) {
      by_rank.push_back(rank.find(names_of(name, placement.source.name, model.config()),
                                  placement.shard_shape()));
      if (by_rank.back().empty())
        throw InputError("{} lacks the tensor {}", shards[by_rank.size() - 1].path,
                         placement.source.name);
    }
    if (placement.split == model::Split::none) by_rank.resize(1);
    weights[name] = {placement.source.name, parameter->spec.shape, [placement, by_rank] {
                       std::vector<float> whole;
                       for (Index rank = 0; rank < std::ssize(by_rank); ++rank) {
                         const std::vector<float> stored = agreed_values(by_rank[rank]);
                         whole.resize(placement.rows * placement.columns);
                         placement.insert(stored, rank, whole);
                       }
                       return whole;
                     }};
  }
  for (const Claims& rank : claims) rank.require_all_claimed();
  return weights;
}

}  // namespace proa::convert
