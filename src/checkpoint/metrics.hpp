#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "kernels/runtime/tensor.hpp"

namespace proa::checkpoint {

struct Point {
  std::int64_t step = 0;
  double value = 0;
};

struct Series {
  std::string name;
  std::vector<Point> points;
};

/// The values of one logged step, or of one validation.
struct MetricEntry {
  Index step = 0;
  std::vector<std::pair<std::string, double>> values;

  /// One line of JSON, at full precision.
  std::string json() const;
};

/// Everything that a run has logged.
struct MetricHistory {
  std::vector<Series> series;

  void add(const MetricEntry& entry);
  /// Empty if nothing of that name was logged.
  const std::vector<Point>& points(const std::string& name) const;

  Index size() const;

  /// The text of metrics.jsonl.
  std::string json_lines() const;
  void write_hdf5(const std::string& path) const;
};

/// Counts the points in a metrics.h5. Returns zero if the file is absent or damaged.
Index count_stored_points(const std::string& path);

/// Names a series of one corpus, such as corpus/en/val_loss. These are logged at validations.
std::string corpus_series(const std::string& name, std::string_view what);

std::string units_of(const std::string& series);

}  // namespace proa::checkpoint
