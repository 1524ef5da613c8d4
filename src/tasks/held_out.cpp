#include "tasks/held_out.hpp"

#include <cctype>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "kernels/runtime/hash.hpp"

namespace proa::tasks {

std::vector<HeldOut> hold_out(const deck::Config& config, Use use,
                              const std::vector<data::WeightedCorpus>& blend,
                              data::SampleStream::Order order) {
  const deck::Amount limit =
      use == Use::test ? config.trainer.test_batches : config.trainer.validation_batches;
  double total_weight = 0;
  for (const data::WeightedCorpus& part : blend) total_weight += part.weight;
  std::vector<HeldOut> parts;
  for (const auto& [corpus, weight] : blend) {
    const double whole =
        limit.fraction
            ? static_cast<double>(corpus->count_samples(std::numeric_limits<Index>::max()))
            : static_cast<double>(config.trainer.global_batch) * weight / total_weight;
    const Index size = corpus->count_samples(static_cast<Index>(std::ceil(limit.value * whole)));
    const std::uint64_t key =
        derive(derive(config.model.seed, "validation"), corpus->fingerprint());
    if (size > 0) parts.push_back({data::SampleStream({{corpus}}, key, order), size});
  }
  return parts;
}

std::map<std::string, std::string> short_names(const std::vector<std::string>& paths) {
  std::map<std::string, std::string> names;
  for (const std::string& path : paths) names[path] = "";
  const auto ending = [](const std::string& path, Index depth) {
    const std::vector<std::string> parts = split(path, '/');
    std::string name = join({parts.end() - std::min(depth, std::ssize(parts)), parts.end()}, "_");
    for (char& letter : name)
      if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '-') letter = '_';
    return name;
  };
  for (Index depth = 1; depth <= 4; ++depth) {
    std::map<std::string, int> uses;
    for (const auto& [path, name] : names) ++uses[ending(path, depth)];
    Index number = 0;
    for (auto& [path, name] : names) {
      ++number;
      if (!name.empty()) continue;
      if (uses[ending(path, depth)] == 1)
        name = ending(path, depth);
      else if (depth == 4)
        name = fmt::format("{}.{}", ending(path, 1), number);
    }
  }
  return names;
}

}  // namespace proa::tasks
