#include "checkpoint/stripes.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "checkpoint/checkpoint_format.hpp"
#include "kernels/runtime/phase.hpp"

namespace proa::checkpoint {
namespace {

constexpr Index bytes_a_float = sizeof(float);

/// A piece stays in cache while it is checked and placed. On a GPU, each copy has a fixed cost.
Index most_piece_floats() { return Runtime::uses_gpu() ? 1 << 18 : 1 << 15; }

Index stripe_bytes(Index all_bytes, int ranks) {
  constexpr Index unit = 1 << 20, most_units = 32;
  return unit * std::clamp<Index>(divide_up(all_bytes, unit * ranks), 1, most_units);
}

/// How many values of a shard come before the whole tensor's value number `index`.
Index values_before(const parallel::ShardedTensor& shard, Index index) {
  index = std::clamp<Index>(index, 0, shard.whole_size());
  const Index row = index / shard.whole_columns, column = index % shard.whole_columns;
  const Index in_row = shard.rows.holds(row) ? overlap(shard.columns, {0, column}).count : 0;
  return overlap(shard.rows, {0, row}).count * shard.columns.count + in_row;
}

}  // namespace

/// Consecutive values of one rank's shard. A message is a series of these, each with its values.
struct StripeExchange::Piece {
  Index tensor;
  Slab shard;
  Range values;

  /// Calls `visit(index in the whole tensor, index in the piece, count)` for each contiguous run.
  template <class Visit>
  void for_each_run(Index whole_columns, const Visit& visit) const {
    const Index width = shard.columns.count;
    for (Index done = 0; done < values.count;) {
      const Index row = (values.first + done) / width, column = (values.first + done) % width;
      const Index left = values.count - done;
      const Index count = width == whole_columns ? left : std::min(left, width - column);
      visit((shard.rows.first + row) * whole_columns + shard.columns.first + column, done, count);
      done += count;
    }
  }
};

void Stripe::write_to(const RawFile& file) const {
  for (const Range& run : runs)
    file.write(run.first * bytes_a_float,
               std::as_bytes(std::span(values + run.first - span.first, run.count)));
}

StripeExchange::StripeExchange(const parallel::Grid& grid,
                               const std::vector<parallel::ShardedTensor>& tensors,
                               const std::vector<std::uint64_t>& starts)
    : grid_(grid),
      tensors_(tensors),
      starts_(starts),
      checksums_(tensors.size()),
      scratch_(most_piece_floats()) {
  Index first = std::numeric_limits<Index>::max(), end = 0;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    first = std::min(first, static_cast<Index>(starts[i]));
    end = std::max(end, static_cast<Index>(starts[i]) + tensors[i].whole_size());
  }
  first = std::min(first, end);
  stripe_floats_ = stripe_bytes(end * bytes_a_float, grid.world.size()) / bytes_a_float;
  stripes_ = {first / stripe_floats_, divide_up(end, stripe_floats_) - first / stripe_floats_};
}

Index StripeExchange::bytes_of_a_rank(Index bytes, int ranks) {
  // The shares are whole stripes, and the file also holds its metadata.
  return bytes / ranks + 2 * stripe_bytes(bytes, ranks);
}

std::optional<Range> StripeExchange::span_of(Index round, int rank) const {
  const Index number = stripes_.first + round * grid_.world.size() + rank;
  if (!stripes_.holds(number)) return std::nullopt;
  return Range{number * stripe_floats_, stripe_floats_};
}

std::vector<Range> StripeExchange::runs_in(Range span) const {
  std::vector<Range> parts;
  for (std::size_t i = 0; i < tensors_.size(); ++i)
    if (const Range part =
            overlap(span, {static_cast<Index>(starts_[i]), tensors_[i].whole_size()});
        part.count > 0)
      parts.push_back(part);
  std::ranges::sort(parts, {}, &Range::first);
  std::vector<Range> runs;
  for (const Range& part : parts) {
    if (runs.empty() || runs.back().end() != part.first) runs.push_back({part.first, 0});
    runs.back().count += part.count;
  }
  return runs;
}

std::vector<StripeExchange::Piece> StripeExchange::pieces_in(Range span) const {
  std::vector<Piece> pieces;
  for (Index i = 0; i < std::ssize(tensors_); ++i) {
    const parallel::ShardedTensor& shard = tensors_[i];
    if (!shard.owned || !shard.local) continue;
    const auto start = static_cast<Index>(starts_[i]);
    const Index end = values_before(shard, span.end() - start);
    for (Index first = values_before(shard, span.first - start); first < end;
         first += most_piece_floats())
      pieces.push_back(
          {i, {shard.rows, shard.columns}, {first, std::min(most_piece_floats(), end - first)}});
  }
  return pieces;
}

void StripeExchange::read(const Piece& piece, float* values) {
  const parallel::ShardedTensor& shard = tensors_[piece.tensor];
  grid_.device.copy_to_host(shard.local.carve(piece.values.first, 1, piece.values.count), values);
  if (has_finished_checks_) return;
  if (!not_finite_ && !format::all_finite({values, values + piece.values.count}))
    not_finite_ = &shard;
  piece.for_each_run(shard.whole_columns, [&](Index index, Index offset, Index count) {
    checksums_[piece.tensor] += format::checksum(index, {values + offset, values + offset + count});
  });
}

void StripeExchange::place(const Piece& piece, const float* values, const Stripe& stripe) const {
  const Index start = static_cast<Index>(starts_[piece.tensor]) - stripe.span.first;
  piece.for_each_run(tensors_[piece.tensor].whole_columns,
                     [&](Index index, Index offset, Index count) {
                       std::copy_n(values + offset, count, stripe.values + (start + index));
                     });
}

void StripeExchange::pack(Range span, std::string& message) {
  for (const Piece& piece : pieces_in(span)) {
    read(piece, scratch_.data());
    message.append(reinterpret_cast<const char*>(&piece), sizeof piece);
    message.append(reinterpret_cast<const char*>(scratch_.data()),
                   piece.values.count * bytes_a_float);
  }
}

void StripeExchange::unpack(const std::string& message, const Stripe& stripe) const {
  for (std::size_t next = 0; next < message.size();) {
    Piece piece{};
    std::memcpy(&piece, &message[next], sizeof piece);
    place(piece, reinterpret_cast<const float*>(&message[next + sizeof piece]), stripe);
    next += sizeof piece + piece.values.count * bytes_a_float;
  }
}

Stripe StripeExchange::collect(Index round, float* values) {
  const Phase phase("copying to the host");
  const parallel::Communicator& world = grid_.world;
  has_collected_ = true;
  const std::optional<Range> own = span_of(round, world.rank());
  Stripe stripe{.span = own.value_or(Range())};
  stripe.runs = runs_in(stripe.span);
  stripe.values = values;
  for (const Piece& piece : pieces_in(stripe.span)) {
    const Index width = tensors_[piece.tensor].whole_columns;
    if (piece.shard.columns.count == width) {
      // Whole rows lie in the file as they do in the shard, which saves a copy.
      const Index index = piece.shard.rows.first * width + piece.values.first;
      read(piece, values + (static_cast<Index>(starts_[piece.tensor]) + index - stripe.span.first));
    } else {
      read(piece, scratch_.data());
      place(piece, scratch_.data(), stripe);
    }
  }
  for (int distance = 1; distance < world.size(); ++distance) {
    const int to = (world.rank() + distance) % world.size();
    const int from = (world.rank() + world.size() - distance) % world.size();
    const std::optional<Range> theirs = span_of(round, to);
    outgoing_.clear();
    if (theirs) pack(*theirs, outgoing_);
    world.send_and_receive(outgoing_, theirs ? std::optional(to) : std::nullopt, incoming_,
                           own ? std::optional(from) : std::nullopt);
    unpack(incoming_, stripe);
  }
  return stripe;
}

void StripeExchange::finish_checks() {
  for (Index i = 0; i < std::ssize(tensors_); ++i) {
    const parallel::ShardedTensor& shard = tensors_[i];
    if (!shard.local || (shard.owned && has_collected_)) continue;
    const Phase phase("checking");
    for (Index first = 0; first < shard.slice_size(); first += most_piece_floats()) {
      const Range values{first, std::min(most_piece_floats(), shard.slice_size() - first)};
      read({i, {shard.rows, shard.columns}, values}, scratch_.data());
    }
  }
  has_finished_checks_ = true;
}

}  // namespace proa::checkpoint
