// NCCL's rules, for replaying what the ranks of a job asked of their transports. Each rank has one
// stream, on which an operation starts only when the one before has ended. A collective ends when
// every member has reached it, and a send when its receive has started. NCCL connects a direction
// on the host before it launches a group, so two ranks must also group their messages alike.
#pragma once

#include <algorithm>
#include <deque>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace proa::testing {

/// One half of a pairing between two ranks, which go by their numbers in the job. A collective is a
/// send to every other member and a receive from each.
struct Half {
  int peer;
  bool sends;
  /// The communicator, the kind and the size, on which both halves must agree.
  std::size_t group, label;
};

/// Operations in order. The halves of one progress together.
using Stream = std::deque<std::vector<Half>>;

/// The groups of one rank's stream, cut down to the messages between it and `peer`. Each is listed
/// as (goes to the higher rank, communicator, label), so the peer's list should be the same.
inline auto groups_between(const Stream& stream, int rank, int peer) {
  std::vector<std::multiset<std::tuple<bool, std::size_t, std::size_t>>> groups;
  for (const std::vector<Half>& halves : stream) {
    auto& group = groups.emplace_back();
    for (const Half& half : halves)
      if (half.peer == peer) group.emplace(half.sends == (peer > rank), half.group, half.label);
    if (group.empty()) groups.pop_back();
  }
  return groups;
}

inline bool all_finish(std::vector<Stream> streams) {
  for (int rank = 0; rank < std::ssize(streams); ++rank)
    for (int peer = 0; peer < rank; ++peer)
      if (groups_between(streams[rank], rank, peer) != groups_between(streams[peer], peer, rank))
        return false;

  const auto oldest = [&](int rank, int peer, bool sends, std::size_t group) {
    return std::ranges::find_if(streams[rank].front(), [&](const Half& half) {
      return half.peer == peer && half.sends == sends && half.group == group;
    });
  };
  const auto advance = [&](int rank) {
    if (streams[rank].empty()) return false;
    std::vector<Half>& own = streams[rank].front();
    if (own.empty()) return streams[rank].pop_front(), true;
    for (auto send = own.begin(); send != own.end(); ++send) {
      if (!send->sends || streams[send->peer].empty()) continue;
      if (send != oldest(rank, send->peer, true, send->group)) continue;
      std::vector<Half>& theirs = streams[send->peer].front();
      const auto receive = oldest(send->peer, rank, false, send->group);
      if (receive == theirs.end() || receive->label != send->label) continue;
      theirs.erase(receive);
      own.erase(send);
      return true;
    }
    return false;
  };
  for (bool moved = true; std::exchange(moved, false);)
    for (int rank = 0; rank < std::ssize(streams); ++rank)
      while (advance(rank)) moved = true;
  return std::ranges::all_of(streams, &Stream::empty);
}

}  // namespace proa::testing
