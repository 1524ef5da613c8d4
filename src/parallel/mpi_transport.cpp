#include <deque>

#include "parallel/mpi_calls.hpp"
#include "parallel/transport.hpp"

namespace proa {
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
  MpiTransport(MPI_Comm ranks, const Device& device, bool staged)
      : ranks_(ranks), device_(device), staged_(staged) {}

  Request sum(const Tensor& tensor) override {
    HostBytes bytes(device_, tensor, staged_, HostBytes::Content::kept);
    in_pieces(tensor.size(), [&](Index first, int count) {
      MPI_Allreduce(MPI_IN_PLACE, bytes.data() + first * bytes_of(Element::f32), count, MPI_FLOAT,
                    MPI_SUM, ranks_);
    });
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
    return Request([flight] {
      MPI_Waitall(static_cast<int>(flight->requests.size()), flight->requests.data(),
                  MPI_STATUSES_IGNORE);
      for (const HostBytes& bytes : flight->incoming) bytes.store();
    });
  }

 private:
  MPI_Comm ranks_;
  Device device_;
  bool staged_;
};

}  // namespace

std::unique_ptr<Transport> make_mpi_transport(const Communicator& ranks, const Device& device,
                                              bool staged) {
  return std::make_unique<MpiTransport>(mpi_of(ranks), device, staged);
}

}  // namespace proa
