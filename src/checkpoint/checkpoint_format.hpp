// What the checkpoint's writer and reader share. docs/checkpoint-format.md describes the format.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "checkpoint/hdf5_file.hpp"
#include "parallel/sharded_tensor.hpp"

namespace proa::checkpoint::format {

constexpr const char* name = "proa-checkpoint";
constexpr std::int64_t version = 1;

constexpr const char* deck = "deck";
/// Each has a kind, a model, merges and ids.
inline constexpr std::array tokenizers{"tokenizer/", "decoder_tokenizer/"};
constexpr const char* state = "state";
constexpr std::string_view metrics = "metrics/";

/// The sum, modulo 2^64, of a hash of each word's index in the whole dataset and its bits. So the
/// checksums of slabs add up to that of the whole. A word is an element, or a field of a point.
std::uint64_t checksum(const DatasetInfo& dataset, const Slab& slab, const void* data);

/// Bands of rows that cover `slab`, each small enough to stage on the host and for MPI-IO.
std::vector<Slab> bands_of(const Slab& slab);

inline Slab whole(const DatasetInfo& dataset) {
  return {{0, dataset.rows()}, {0, dataset.columns()}};
}

inline DatasetInfo dataset_of(const parallel::ShardedTensor& tensor) {
  return {tensor.name, Stored::floats, tensor.shape()};
}

/// The rows of this rank's slice that lie in `band`.
inline Tensor local_band(const parallel::ShardedTensor& tensor, const Slab& band) {
  return tensor.local.row_range(band.rows.first - tensor.rows.first, band.rows.count);
}

}  // namespace proa::checkpoint::format
