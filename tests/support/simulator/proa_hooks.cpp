// What the simulator learns from proa itself: where tensors begin and end, and which operation a
// launch belongs to. The linker's --wrap option (see CMakeLists.txt) sends calls of five of proa's
// functions through here, so the program needs no hooks of its own and its objects stay unchanged.
#include "kernels/runtime/pool.hpp"
#include "kernels/runtime/profile.hpp"
#include "support/simulator/device_memory.hpp"
#include "support/simulator/launch_log.hpp"

#define WRAPS(symbol, Result, name, ...)                  \
  Result real_##name(__VA_ARGS__) asm("__real_" #symbol); \
  Result wrapped_##name(__VA_ARGS__) asm("__wrap_" #symbol)

namespace proa {

WRAPS(_ZN4proa4Pool4takeEl, Allocation*, take, Pool*, Index);
WRAPS(_ZN4proa4Pool9give_backEPNS_10AllocationE, void, give_back, Pool*, Allocation*);
WRAPS(_ZN4proa5TimedC1EPKcRKNS_4WorkE, void, start_timed, Timed*, const char*, const Work&);
WRAPS(_ZN4proa5TimedD1Ev, void, end_timed, Timed*);
WRAPS(_ZN4proa7backend10open_rangeEPKc, void, open_range, const char*);

namespace {
const Timed* outermost_timed = nullptr;
}  // namespace

Allocation* wrapped_take(Pool* pool, Index bytes) {
  Allocation* allocation = real_take(pool, bytes);
  simulator::lend_to_tensor(allocation->data, bytes);
  return allocation;
}

void wrapped_give_back(Pool* pool, Allocation* allocation) {
  if (allocation->size_class >= 0) simulator::lend_to_tensor(allocation->data, 0);
  real_give_back(pool, allocation);
}

void wrapped_start_timed(Timed* timed, const char* name, const Work& work) {
  real_start_timed(timed, name, work);
  if (outermost_timed) return;
  outermost_timed = timed;
  simulator::LaunchLabels& labels = simulator::launch_labels();
  labels = {labels.phase, name, labels.call + 1, work.bytes};
}

void wrapped_end_timed(Timed* timed) {
  real_end_timed(timed);
  if (timed != outermost_timed) return;
  outermost_timed = nullptr;
  simulator::LaunchLabels& labels = simulator::launch_labels();
  labels = {.phase = labels.phase, .call = labels.call + 1};
}

void wrapped_open_range(const char* name) {
  real_open_range(name);
  simulator::launch_labels().phase = name;
}

}  // namespace proa
