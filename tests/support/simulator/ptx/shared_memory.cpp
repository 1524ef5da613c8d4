#include "support/simulator/ptx/shared_memory.hpp"

#include "support/simulator/fault.hpp"

namespace proa::simulator {

void SharedMemory::reset(std::size_t bytes) {
  data_.resize(bytes);
  words_.assign((bytes + 3) / 4, {});
  now_ = last_block_barrier_ = 0;
  last_warp_barrier_.fill(0);
}

bool SharedMemory::is_unordered(const Touch& earlier, int thread) const {
  if (earlier.thread == nobody || earlier.thread == thread) return false;
  if (earlier.time < last_block_barrier_) return false;
  const int warp = thread / 32;
  return earlier.thread / 32 != warp || earlier.time >= last_warp_barrier_[warp];
}

std::byte* SharedMemory::access(int thread, std::uint32_t offset, std::size_t bytes, Use use) {
  if (offset + bytes > data_.size())
    fault("stray access to {} bytes at offset {} of {} bytes of shared memory", bytes, offset,
          data_.size());
  for (std::size_t index = offset / 4; 4 * index < offset + bytes; ++index) {
    Word& word = words_[index];
    if (word.copy_in_flight)
      fault("missing wait for the cp.async to offset {} of shared memory", 4 * index);
    if (is_unordered(word.write, thread))
      fault("missing barrier: thread {} uses offset {} of shared memory, which thread {} wrote",
            thread, 4 * index, word.write.thread);
    if (use == Use::write) {
      if (is_unordered(word.read, thread))
        fault(
            "missing barrier: thread {} overwrites offset {} of shared memory, which thread {} "
            "read",
            thread, 4 * index, word.read.thread);
      word = {.write = {thread, now_}};
    } else if (word.write.thread == nobody) {
      fault("uninitialised read at offset {} of shared memory, or a missing barrier before it",
            4 * index);
    } else if (!is_unordered(word.read, thread)) {
      word.read = {thread, now_};
    }
  }
  return &data_[offset];
}

std::byte* SharedMemory::start_copy(int thread, std::uint32_t offset, std::size_t bytes) {
  std::byte* target = access(thread, offset, bytes, Use::write);
  for (std::size_t index = offset / 4; 4 * index < offset + bytes; ++index)
    words_[index].copy_in_flight = true;
  return target;
}

void SharedMemory::finish_copy(std::uint32_t offset, std::size_t bytes) {
  for (std::size_t index = offset / 4; 4 * index < offset + bytes; ++index) {
    words_[index].copy_in_flight = false;
    words_[index].write.time = now_;
  }
}

}  // namespace proa::simulator
