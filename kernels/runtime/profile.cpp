#include "kernels/runtime/profile.hpp"

#include <algorithm>
#include <chrono>

namespace proa {
namespace {

Profile* current = nullptr;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Profile::Profile(const Device& device) : device_(device), started_(now()), settled_(started_) {
  require(!current, "one profile is taken at a time");
  current = this;
}

Profile::~Profile() { current = nullptr; }

bool Profile::running() { return current != nullptr; }

double Profile::seconds() const { return now() - started_; }

void Profile::settle() {
  device_.synchronize();
  const double time = now();
  if (!open_.empty()) entries_[open_.back()].seconds += time - settled_;
  settled_ = time;
}

Timed::Timed(const char* name, const Work& work) {
  if (!current) return;
  auto& entries = current->entries_;
  auto& open = current->open_;
  if (work.activity == Activity::computing && !open.empty()) return;
  current->settle();
  auto entry = std::find_if(entries.begin(), entries.end(),
                            [&](const ProfileEntry& known) { return known.name == name; });
  if (entry == entries.end()) entry = entries.insert(entry, {name, {work.activity}});
  entry->work.flops += work.flops;
  entry->work.bytes += work.bytes;
  ++entry->calls;
  open.push_back(entry - entries.begin());
  counted_ = true;
}

Timed::~Timed() {
  if (!counted_) return;
  current->settle();
  current->open_.pop_back();
}

}  // namespace proa
