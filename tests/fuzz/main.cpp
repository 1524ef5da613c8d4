// libFuzzer's entry. PROA_FUZZ_TARGET names the parser, and PROA_FUZZ_SCRATCH a file for it.
#include <cstdint>
#include <cstdlib>

#include "base/errors.hpp"
#include "targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const proa::fuzz::Target target =
      proa::fuzz::targets().at(std::getenv("PROA_FUZZ_TARGET"));
  try {
    target({reinterpret_cast<const char*>(data), size}, std::getenv("PROA_FUZZ_SCRATCH"));
  } catch (const proa::InputError&) {
  }
  return 0;
}
