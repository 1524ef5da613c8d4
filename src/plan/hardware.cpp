#include "plan/hardware.hpp"

#include <strings.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "deck/deck.hpp"
#include "deck/syntax/yaml.hpp"
#include "io/line_reader.hpp"
#include "kernels/runtime/device.hpp"

namespace proa::plan {
namespace {

struct Figure {
  const char* key;
  double& value;
  double unit;
  bool may_be_zero = false;
  bool is_optional = false;
};

std::vector<Figure> figures_of(Hardware& machine) {
  return {{"memory_gib", machine.memory, 0x1p30},
          {"reserved_gib", machine.reserved, 0x1p30, true},
          {"peak_tflops_fp32", machine.peak.fp32, 1e12, true, true},
          {"peak_tflops_bf16", machine.peak.half, 1e12, true, true},
          {"matrix_tflops_fp32", machine.matrix.fp32, 1e12},
          {"matrix_tflops_bf16", machine.matrix.half, 1e12},
          {"attention_tflops_fp32", machine.attention.fp32, 1e12},
          {"attention_tflops_bf16", machine.attention.half, 1e12},
          {"memory_gb_s", machine.memory_rate, 1e9},
          {"activation_gb_s", machine.activation_rate, 1e9},
          {"kernel_overhead_us", machine.kernel_overhead, 1e-6, true},
          {"node_link_gb_s", machine.node.rate, 1e9},
          {"node_latency_us", machine.node.latency, 1e-6, true},
          {"network_gb_s", machine.network.rate, 1e9},
          {"network_latency_us", machine.network.latency, 1e-6, true}};
}

deck::Node read_description(const std::string& path) {
  // CMake makes this list from the files of machines/.
  const std::map<std::string, const char*> built_in{
#include "built_in_machines.inc"
  };
  std::error_code unknown;
  const bool is_a_name = path.find_first_of("./") == std::string::npos &&
                         !std::filesystem::is_regular_file(path, unknown);
  if (!is_a_name) return deck::parse_yaml(io::read_lines(path), path);
  std::vector<std::string> names;
  for (const auto& [name, text] : built_in) {
    if (strcasecmp(name.c_str(), path.c_str()) == 0) return deck::parse_deck(text, name);
    names.push_back(name);
  }
  throw InputError(
      "--machine {} is neither a file nor one of {}; `proa machine` writes a description of yours",
      path, join(names));
}

}  // namespace

double Link::reduce_scatter_seconds(double bytes, Index ranks) const {
  const auto count = static_cast<double>(ranks);
  return std::ceil(std::log2(count)) * latency + bytes * (count - 1) / count / rate;
}

Hardware nominal_hardware() {
  if (Runtime::uses_gpu())
    return {"a GPU", HUGE_VAL, 0, {35e12, 450e12}, {1e12, 150e12}, 2e12,
            2e12,    4e-6,     8, {250e9, 5e-6},   {30e9, 1e-5},   true};
  return {"a CPU core", HUGE_VAL, 0,  {140e9, 180e9}, {100e9, 90e9}, 20e9,
          30e9,         2e-6,     64, {8e9, 2e-6},    {5e9, 5e-6}};
}

Hardware read_hardware(const std::string& path) {
  const deck::Node file = read_description(path);
  std::vector<std::string> known;
  const auto given = [&](const std::string& key) -> const deck::Node& {
    known.push_back(key);
    if (!file.child(key))
      throw InputError("{} lacks {}; `proa machine` writes a whole description", path, key);
    return *file.child(key);
  };
  const auto refuse = [&](const deck::Node& value, const char* wanted) {
    throw InputError("{}: {} = {}, but it must be {}", value.origin, known.back(), value.brief(),
                     wanted);
  };
  Hardware machine{given("name").text};
  for (const auto& [key, value, unit, may_be_zero, is_optional] : figures_of(machine)) {
    if (is_optional && !file.child(key)) {
      known.emplace_back(key);
      continue;
    }
    const deck::Node& figure = given(key);
    const double number =
        figure.is_number() ? figure.number() : to_number(figure.text).value_or(-1);
    if (!(number >= (may_be_zero ? 0 : 1e-9) && number <= 1e9))
      refuse(figure, may_be_zero ? "a number from 0 up" : "a number above 0");
    value = number * unit;
  }
  const deck::Node& ranks = given("ranks_per_node");
  if (!ranks.is(deck::Node::Kind::integer) || ranks.integer < 1)
    refuse(ranks, "a whole number from 1 up");
  machine.ranks_per_node = ranks.integer;
  const deck::Node& overlaps = given("overlaps_sums");
  if (!overlaps.is(deck::Node::Kind::boolean)) refuse(overlaps, "true or false");
  machine.overlaps = overlaps.integer != 0;
  for (const std::string& key : file.keys)
    if (std::ranges::count(known, key) == 0)
      throw InputError("{}: unknown key {}; did you mean {}?", file.child(key)->origin, key,
                       nearest(key, known));
  return machine;
}

std::string as_yaml(Hardware hardware) {
  deck::Node file = deck::Node::map();
  file.entry("name") = deck::Node::of(hardware.name);
  for (const Figure& figure : figures_of(hardware))
    if (figure.value > 0 || !figure.is_optional)
      file.entry(figure.key) =
          deck::Node::of(to_number(fmt::format("{:.3g}", figure.value / figure.unit)).value_or(0));
  file.entry("ranks_per_node") = deck::Node::of(hardware.ranks_per_node);
  file.entry("overlaps_sums") = deck::Node::of(hardware.overlaps);
  return deck::to_yaml(file);
}

}  // namespace proa::plan
