#include "train/diagnostics/trace_file.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace proa::train {
namespace {

std::string timeline(Index number, const std::string& title,
                     const std::vector<TraceEvent>& events) {
  std::string text =
      fmt::format(R"({{"ph":"M","name":"process_name","pid":{},"tid":0,"args":{{"name":"{}"}}}})",
                  number + 1, title);
  for (const auto& [name, micro_batch, start, end] : events)
    text += fmt::format(
        ",\n"
        R"({{"ph":"X","name":"{}","pid":{},"tid":0,"ts":{:.3f},"dur":{:.3f}{}}})",
        name, number + 1, 1e6 * start, 1e6 * (end - start),
        micro_batch < 0 ? "" : fmt::format(R"(,"args":{{"micro_batch":{}}})", micro_batch));
  return text;
}

void write_timelines(NewFile& file, const std::vector<std::string>& timelines) {
  for (const std::string& one : timelines) {
    file.write(&one == timelines.data() ? "{\"traceEvents\":[\n" : ",\n");
    file.write(one);
  }
  file.write("\n]}\n");
  file.commit();
}

}  // namespace

void write_simulated_trace(const std::string& path,
                           const std::vector<std::vector<TraceEvent>>& stages) {
  std::vector<std::string> timelines;
  for (Index stage = 0; stage < std::ssize(stages); ++stage)
    timelines.push_back(timeline(stage, fmt::format("stage {}, simulated", stage), stages[stage]));
  NewFile file(path);
  write_timelines(file, timelines);
}

JobTrace::JobTrace(const std::string& path, const parallel::Grid& grid) : grid_(grid) {
  constexpr Index most_events = 2'000'000, most_of_a_rank = 100'000;
  // The ranks leave this call together, which aligns their timelines.
  grid.world.on_first_rank([&] { file_.emplace(path); });
  trace_.emplace(grid.device, std::min(most_of_a_rank, most_events / grid.world.size()));
}

void JobTrace::write() {
  const std::string title =
      fmt::format("rank {}: stage {}, replica {}, tensor {}", grid_.world.rank(),
                  grid_.pipeline.rank(), grid_.data.rank(), grid_.tensor.rank());
  const std::vector<std::string> timelines =
      grid_.world.gather(timeline(grid_.world.rank(), title, trace_.value().events()));
  trace_.reset();
  grid_.world.on_first_rank([&] { write_timelines(file_.value(), timelines); });
}

}  // namespace proa::train
