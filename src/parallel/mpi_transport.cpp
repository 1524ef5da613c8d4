#include <deque>
#include <exception>
#include <optional>

#include "parallel/mpi_calls.hpp"
#include "parallel/ring.hpp"
#include "parallel/transport.hpp"

namespace proa::parallel {
namespace {

using Step = TransferQueue::Step;
using Requests = std::vector<MPI_Request>;

/// The memory of one transfer, which it keeps alive until MPI is done with it.
class Transfer {
 public:
  enum class Access { read, written, updated };

  Transfer(std::shared_ptr<TransferQueue> queue, const Device& device, bool staged)
      : held_(new Held{std::move(queue)}), device_(device), staged_(staged) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  ~Transfer() {
    if (!ticket_) return;
    if (std::uncaught_exceptions() == 0) {
      held_->queue->wait(*ticket_);
      return;
    }
    // The peers may never finish, and MPI may write here for as long as the process lives.
    held_->queue->abandon();
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): ending here is safer than freeing it.
    static auto* const abandoned = new std::vector<std::unique_ptr<Held>>;
    abandoned->push_back(std::move(held_));
  }

  /// Returns where MPI can reach a tensor: in its own memory, or in a copy on the host.
  HostArray add(const Tensor& tensor, Access access) {
    require(tensor.contiguous(), "a message is contiguous");
    Buffer& buffer = held_->buffers.emplace_back(Buffer{tensor, access});
    if (!staged_)
      return {static_cast<std::byte*>(tensor.device_address()), tensor.size(), tensor.type()};
    buffer.copy.resize(tensor.bytes());
    if (access != Access::written) device_.copy_to_host(tensor, buffer.copy.data());
    return {buffer.copy.data(), tensor.size(), tensor.type()};
  }

  std::vector<HostArray> add_updated(const std::vector<Tensor>& tensors) {
    std::vector<HostArray> arrays;
    for (const Tensor& tensor : tensors) arrays.push_back(add(tensor, Access::updated));
    return arrays;
  }

  void start(std::vector<Step> steps) { ticket_ = held_->queue->push(std::move(steps)); }

  void finish() {
    held_->queue->wait(std::exchange(ticket_, std::nullopt).value());
    for (const Buffer& buffer : held_->buffers)
      if (staged_ && buffer.access != Access::read)
        device_.copy_from_host(buffer.copy.data(), buffer.tensor);
  }

 private:
  struct Buffer {
    Tensor tensor;
    Access access;
    std::vector<std::byte> copy;
  };

  struct Held {
    std::shared_ptr<TransferQueue> queue;
    std::deque<Buffer> buffers;
  };

  std::unique_ptr<Held> held_;
  Device device_;
  bool staged_;
  /// Present from the start until the transfer has been waited for.
  std::optional<Index> ticket_;
};

class MpiTransport : public Transport {
 public:
  MpiTransport(const Communicator& ranks, const Device& device, bool staged)
      : ring_{mpi_of(ranks), ranks.position()}, device_(device), staged_(staged) {}

  Request all_reduce(const std::vector<Tensor>& tensors) override {
    return started([&](Transfer& transfer, std::vector<Step>& steps) {
      const std::vector<HostArray> arrays = transfer.add_updated(tensors);
      // A ring's latency grows with the ranks, so MPI's tree is quicker for a few values.
      constexpr Index few_values = 1 << 14;
      if (const HostArray only = arrays.front();
          arrays.size() == 1 && only.type == DType::f32 && only.size <= few_values) {
        steps.push_back({[only, ranks = ring_.ranks](Requests& requests, std::byte*) {
          MPI_Iallreduce(MPI_IN_PLACE, only.data, static_cast<int>(only.size), MPI_FLOAT, MPI_SUM,
                         ranks, &requests.emplace_back());
        }});
        return;
      }
      ring_.add_reduce_scatter(arrays, steps);
      ring_.add_all_gather(arrays, steps);
    });
  }

  Request reduce_scatter(const std::vector<Tensor>& tensors) override {
    return started([&](Transfer& transfer, std::vector<Step>& steps) {
      ring_.add_reduce_scatter(transfer.add_updated(tensors), steps);
    });
  }

  Request all_gather(const std::vector<Tensor>& tensors) override {
    return started([&](Transfer& transfer, std::vector<Step>& steps) {
      ring_.add_all_gather(transfer.add_updated(tensors), steps);
    });
  }

  Request broadcast(const Tensor& tensor, int root) override {
    return started([&](Transfer& transfer, std::vector<Step>& steps) {
      std::byte* data = transfer.add(tensor, Transfer::Access::updated).data;
      in_pieces(tensor.bytes(), [&](Index first, int count) {
        steps.push_back({[=, ranks = ring_.ranks](Requests& requests, std::byte*) {
          MPI_Ibcast(data + first, count, MPI_BYTE, root, ranks, &requests.emplace_back());
        }});
      });
    });
  }

  Request exchange(const std::vector<Message>& sends,
                   const std::vector<Message>& receives) override {
    struct Piece {
      std::byte* data;
      int bytes, peer;
    };
    return started([&](Transfer& transfer, std::vector<Step>& steps) {
      const auto pieces_of = [&](const std::vector<Message>& messages, Transfer::Access access) {
        std::vector<Piece> pieces;
        for (const Message& message : messages) {
          std::byte* data = transfer.add(message.tensor, access).data;
          in_pieces(message.tensor.bytes(), [&](Index first, int count) {
            pieces.push_back({data + first, count, message.peer});
          });
        }
        return pieces;
      };
      const std::vector<Piece> incoming = pieces_of(receives, Transfer::Access::written);
      const std::vector<Piece> outgoing = pieces_of(sends, Transfer::Access::read);
      steps.push_back({[incoming, outgoing, ranks = ring_.ranks](Requests& requests, std::byte*) {
        for (const auto& [data, bytes, peer] : incoming)
          MPI_Irecv(data, bytes, MPI_BYTE, peer, tensor_tag, ranks, &requests.emplace_back());
        for (const auto& [data, bytes, peer] : outgoing)
          MPI_Isend(data, bytes, MPI_BYTE, peer, tensor_tag, ranks, &requests.emplace_back());
      }});
    });
  }

  bool queueing_delays_other_groups() const override { return false; }
  bool stages_through_host() const override { return staged_; }

 private:
  /// `describe` adds the tensors to a transfer, and lists its steps.
  template <class Describe>
  Request started(const Describe& describe) {
    const auto transfer = std::make_shared<Transfer>(queue_, device_, staged_);
    std::vector<Step> steps;
    describe(*transfer, steps);
    transfer->start(std::move(steps));
    return Request([transfer] { transfer->finish(); });
  }

  Ring ring_;
  Device device_;
  bool staged_;
  std::shared_ptr<TransferQueue> queue_ = std::make_shared<TransferQueue>();
};

}  // namespace

std::unique_ptr<Transport> make_mpi_transport(const Communicator& ranks, const Device& device,
                                              bool staged) {
  return std::make_unique<MpiTransport>(ranks, device, staged);
}

}  // namespace proa::parallel
