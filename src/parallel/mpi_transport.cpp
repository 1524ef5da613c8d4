#include <deque>
#include <limits>

#include "parallel/mpi_calls.hpp"
#include "parallel/transport.hpp"

namespace proa::parallel {
namespace {

/// A tensor's bytes where MPI can reach them: its own memory, or a copy on the host.
class HostBytes {
 public:
  enum class Content { kept, ignored };

  HostBytes(const Device& device, const Tensor& tensor, bool staged, Content content)
      : device_(device), tensor_(tensor), copy_(staged ? tensor.bytes() : 0) {
    require(tensor.contiguous(), "a message is contiguous");
    if (!copy_.empty() && content == Content::kept) device.copy_to_host(tensor, copy_.data());
  }

  std::byte* data() {
    return copy_.empty() ? static_cast<std::byte*>(tensor_.device_address()) : copy_.data();
  }

  void store() const {
    if (!copy_.empty()) device_.copy_from_host(copy_.data(), tensor_);
  }

 private:
  Device device_;
  Tensor tensor_;
  std::vector<std::byte> copy_;
};

/// Collectives finish before they return: Open MPI makes no progress in the background, and its
/// blocking algorithms are the faster ones.
class MpiTransport : public Transport {
 public:
  MpiTransport(const Communicator& ranks, const Device& device, bool staged)
      : ranks_(mpi_of(ranks)), place_(ranks.position()), device_(device), staged_(staged) {}

  Request all_reduce(const Tensor& tensor) override {
    HostBytes bytes(device_, tensor, staged_, HostBytes::Content::kept);
    in_pieces(tensor.size(), [&](Index first, int count) {
      MPI_Allreduce(MPI_IN_PLACE, bytes.data() + first * bytes_of(DType::f32), count, MPI_FLOAT,
                    MPI_SUM, ranks_);
    });
    bytes.store();
    return {};
  }

  // A ring algorithm, in pieces that stay in cache. Open MPI's own reduce-scatter allocates a copy
  // of the whole tensor.
  Request reduce_scatter(const Tensor& tensor) override {
    constexpr Index piece = 1 << 17;
    constexpr int tag = 2;
    HostBytes bytes(device_, tensor, staged_, HostBytes::Content::kept);
    const Index length = tensor.size() / place_.size;
    const auto behind = [&](int steps) {
      return (place_.rank + 2 * place_.size - steps) % place_.size;
    };
    const auto part = [&](int rank) {
      return reinterpret_cast<float*>(bytes.data()) + rank * length;
    };
    arrivals_.resize(piece);
    for (int step = 1; step < place_.size; ++step) {
      for (Index first = 0; first < length; first += piece) {
        const auto count = static_cast<int>(std::min(piece, length - first));
        MPI_Sendrecv(part(behind(step)) + first, count, MPI_FLOAT, behind(-1), tag,
                     arrivals_.data(), count, MPI_FLOAT, behind(1), tag, ranks_, MPI_STATUS_IGNORE);
        float* sums = part(behind(step + 1)) + first;
        std::transform(sums, sums + count, arrivals_.begin(), sums, std::plus());
      }
    }
    bytes.store();
    return {};
  }

  Request all_gather(const Tensor& tensor) override {
    HostBytes bytes(device_, tensor, staged_, HostBytes::Content::kept);
    const Index length = tensor.size() / place_.size;
    require(length <= std::numeric_limits<int>::max(), "a part has under 2^31 elements");
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, bytes.data(), static_cast<int>(length),
                  bytes_of(tensor.type()) == 2 ? MPI_UINT16_T : MPI_UINT32_T, ranks_);
    bytes.store();
    return {};
  }

  Request broadcast(const Tensor& tensor, int root) override {
    HostBytes bytes(device_, tensor, staged_, HostBytes::Content::kept);
    in_pieces(tensor.bytes(), [&](Index first, int count) {
      MPI_Bcast(bytes.data() + first, count, MPI_BYTE, root, ranks_);
    });
    bytes.store();
    return {};
  }

  Request exchange(const std::vector<Message>& sends,
                   const std::vector<Message>& receives) override {
    struct InFlight {
      std::deque<HostBytes> outgoing, incoming;
      std::vector<MPI_Request> requests;
    };
    const auto flight = std::make_shared<InFlight>();
    for (const Message& message : receives) {
      auto& bytes = flight->incoming.emplace_back(device_, message.tensor, staged_,
                                                  HostBytes::Content::ignored);
      in_pieces(message.tensor.bytes(), [&](Index first, int count) {
        MPI_Irecv(bytes.data() + first, count, MPI_BYTE, message.peer, 0, ranks_,
                  &flight->requests.emplace_back());
      });
    }
    for (const Message& message : sends) {
      auto& bytes =
          flight->outgoing.emplace_back(device_, message.tensor, staged_, HostBytes::Content::kept);
      in_pieces(message.tensor.bytes(), [&](Index first, int count) {
        MPI_Isend(bytes.data() + first, count, MPI_BYTE, message.peer, 0, ranks_,
                  &flight->requests.emplace_back());
      });
    }
    return Request(
        [flight] {
          MPI_Waitall(static_cast<int>(flight->requests.size()), flight->requests.data(),
                      MPI_STATUSES_IGNORE);
          for (const HostBytes& bytes : flight->incoming) bytes.store();
        },
        [flight] {
          int done = 0;
          MPI_Testall(static_cast<int>(flight->requests.size()), flight->requests.data(), &done,
                      MPI_STATUSES_IGNORE);
        });
  }

 private:
  MPI_Comm ranks_;
  Position place_;
  Device device_;
  bool staged_;
  std::vector<float> arrivals_;
};

}  // namespace

std::unique_ptr<Transport> make_mpi_transport(const Communicator& ranks, const Device& device,
                                              bool staged) {
  return std::make_unique<MpiTransport>(ranks, device, staged);
}

}  // namespace proa::parallel
