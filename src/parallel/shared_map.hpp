#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <optional>

#include "base/packing.hpp"
#include "parallel/communicator.hpp"
#include "parallel/threads.hpp"

namespace proa::parallel {

/// The ranks and threads that share a piece of work. The default is this thread alone.
struct Workers {
  Communicator ranks;
  int threads = 1;
};

/// Like multiprocessing's imap, over all threads of all ranks. Rank 0 reads the items and writes
/// the results in their order, so the outcome does not depend on the workers. Memory does not grow
/// with the input. Items and results travel by `pack`.
template <class Item, class Result>
struct SharedMap {
  /// Returns nothing at the end. It runs on a thread of its own, one round ahead of the work.
  std::function<std::optional<Item>()> read;
  /// The bytes of text that an item stands for, by which the rounds are sized.
  std::function<std::size_t(const Item&)> weigh;
  std::function<Result(Item)> transform;
  std::function<void(Result)> write;
  /// Called on rank 0 between rounds, while `read` is not running.
  std::function<void()> report_progress;

  /// Collective.
  void run(const Workers& workers) const {
    constexpr std::size_t bytes_per_thread = std::size_t{1} << 20U;
    const Communicator& ranks = workers.ranks;
    const std::size_t share_bytes =
        bytes_per_thread * std::min(static_cast<int>(ranks.max(workers.threads)), 64);
    std::future<Round> ahead;
    const auto read_ahead = [&] {
      ahead = std::async(std::launch::async, [&] { return read_round(ranks.size(), share_bytes); });
    };
    ranks.on_first_rank(read_ahead);
    while (true) {
      Round round;
      ranks.on_first_rank([&] {
        round = ahead.get();
        report_progress();
        if (!round.own.empty()) read_ahead();
      });
      if (ranks.max(static_cast<double>(round.own.size())) == 0) return;
      run_round(std::move(round), workers);
    }
  }

 private:
  /// Rank 0 keeps its own items as they are, and packs those of the other ranks.
  struct Round {
    std::vector<Item> own;
    std::vector<std::string> packed;
  };

  Round read_round(int ranks, std::size_t share_bytes) const {
    unpin_thread();
    Round round;
    bool has_ended = false;
    for (int rank = 0; rank < ranks; ++rank) {
      std::vector<Item> share;
      for (std::size_t bytes = 0; bytes < share_bytes && !has_ended;) {
        std::optional<Item> item = read();
        has_ended = !item;
        if (item) bytes += weigh(share.emplace_back(*std::move(item)));
      }
      if (rank == 0) round.own.swap(share);
      round.packed.push_back(pack(std::move(share)));
    }
    return round;
  }

  void run_round(Round round, const Workers& workers) const {
    const Communicator& ranks = workers.ranks;
    const bool is_first = ranks.rank() == 0;
    std::string packed = ranks.scatter(std::move(round.packed));
    std::vector<Result> own;
    ranks.agree([&] {
      if (!is_first) round.own = unpack<std::vector<Item>>(std::exchange(packed, {}));
      own = transform_all(std::move(round.own), workers.threads);
      if (!is_first) packed = pack(std::exchange(own, {}));
    });
    std::vector<std::string> others = ranks.gather(std::move(packed));
    ranks.on_first_rank([&] {
      for (Result& result : own) write(std::move(result));
      for (std::size_t rank = 1; rank < others.size(); ++rank)
        for (Result& result : unpack<std::vector<Result>>(std::exchange(others[rank], {})))
          write(std::move(result));
    });
  }

  std::vector<Result> transform_all(std::vector<Item> items, int threads) const {
    std::vector<Result> results(items.size());
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
      for (std::size_t i = 0; (i = next++) < items.size();)
        results[i] = transform(std::move(items[i]));
    };
    std::vector<std::future<void>> helpers;
    for (int thread = 1; thread < threads; ++thread)
      helpers.push_back(std::async(std::launch::async, [&] {
        unpin_thread();
        work();
      }));
    work();
    for (auto& helper : helpers) helper.get();
    return results;
  }
};

}  // namespace proa::parallel
