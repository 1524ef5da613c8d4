#include "train/comparison.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/errors.hpp"
#include "convert/nemo_batch.hpp"
#include "convert/nemo_weights.hpp"
#include "train/executor.hpp"

namespace proa {
namespace {

using Observed = std::map<std::string, std::vector<float>, std::less<>>;

struct Limits {
  double each, all_gradients, loss_scale;
};

/// A wrong kind of GELU moves logits by only 4e-4, so the fp32 limit has to be well below that.
Limits limits_for(Element precision) {
  if (precision == Element::f32) return {5e-5, 5e-5, 1};
  return {0.3, 0.08, precision == Element::f16 ? 256.0 : 1.0};
}

/// Infinite for a NaN, which would otherwise pass every comparison.
double distance(double value, double expected) {
  return std::isnan(value - expected) ? HUGE_VAL : std::abs(value - expected);
}

/// A token of this replica: its sample, its position, and whether to compare it.
struct Place {
  Index sample, position;
  bool counts;
};

template <class Length, class Counts>
std::vector<Place> places_of(Range share, const Length& length, const Counts& counts) {
  std::vector<Place> places;
  for (Index sample = share.first; sample < share.end(); ++sample)
    for (Index position = 0; position < length(sample); ++position)
      places.push_back({sample, position, counts(sample, position)});
  return places;
}

/// `values` has a row for each place, and starts at column `first` of the expected tensor.
double worst_error(const std::vector<float>& values, const std::vector<Place>& places, Index first,
                   const Safetensors& expected, const std::string& name) {
  if (values.empty()) return 0;
  const std::vector<float> wanted = expected.floats(name);
  std::vector<Index> shape = expected.shape(name);
  shape.resize(std::max<std::size_t>(shape.size(), 3), 1);
  const Index width = std::ssize(values) / std::ssize(places);
  double worst = 0;
  for (Index row = 0; row < std::ssize(places); ++row) {
    const auto [sample, position, counts] = places[row];
    if (sample >= shape[0] || position >= shape[1] || first + width > shape[2])
      throw InputError("{}: {} is smaller than the batch and the deck make it", expected.path(),
                       name);
    const Index start = (sample * shape[1] + position) * shape[2] + first;
    for (Index c = 0; counts && c < width; ++c)
      worst = std::max(worst, distance(values[row * width + c], wanted[start + c]));
  }
  return worst;
}

class Comparison {
 public:
  Comparison(const std::string& folder, const Config& config, const Machine& machine)
      : weights_(folder + "/weights.safetensors"),
        expected_(folder + "/expected.safetensors"),
        stage_(config, nemo_embedding_rows(weights_), machine.grid(config.layout)),
        grid_(stage_.grid()),
        samples_(read_nemo_batch(Safetensors(folder + "/batch.safetensors"), stage_.model())),
        share_(replica_share(grid_, std::ssize(samples_))),
        limits_(limits_for(config.model.precision)) {
    grid_.world.agree([&] { load_nemo_weights(weights_, stage_); });
  }

  std::vector<Discrepancy> run(Index micro_batch) {
    const auto own = std::span(samples_).subspan(share_.first, share_.count);
    const double targets = count_tokens(grid_, own).targets;
    Observed seen;
    const auto observe = [&](std::string_view name, const Tensor& tensor) {
      std::ranges::copy(grid_.device.download(tensor), std::back_inserter(seen[std::string(name)]));
    };
    double loss =
        run_passes(stage_, own,
                   {micro_batch, true, static_cast<float>(limits_.loss_scale / targets), observe})
            .sum(grid_.device);
    grid_.world.sum(std::span(&loss, 1));
    stage_.parameters().reduce_gradients(grid_);

    std::vector<Discrepancy> found;
    std::array<double, 2> squares{};
    grid_.world.agree([&] {
      found = compare_outputs(seen);
      found.push_back(
          {"loss", distance(loss / targets, expected_.floats("loss")[0]), limits_.each});
      found.push_back(compare_gradients(squares));
    });
    for (Discrepancy& discrepancy : found) take_worst_rank(discrepancy);
    grid_.world.sum(squares);
    found.push_back({"all gradients", std::sqrt(squares[0] / squares[1]), limits_.all_gradients});
    return found;
  }

 private:
  std::vector<Discrepancy> compare_outputs(Observed& seen) const {
    const StackConfig& encoder = stage_.model().config().encoder;
    const auto memory_length = [&](Index sample) {
      return encoder.architecture == Architecture::perceiver ? encoder.latents
                                                             : std::ssize(samples_[sample].source);
    };
    const auto target_length = [&](Index sample) { return std::ssize(samples_[sample].labels); };
    const auto always = [](Index, Index) { return true; };
    const auto labelled = [&](Index sample, Index position) {
      return samples_[sample].labels[position] != Sample::uncounted;
    };
    const auto measure = [&](const char* name, const std::vector<Place>& places, Index first) {
      return Discrepancy{name, worst_error(seen[name], places, first, expected_, name),
                         limits_.each};
    };
    const Model& model = stage_.model();
    return {measure("encoder_output", places_of(share_, memory_length, always), 0),
            measure("logits", places_of(share_, target_length, always),
                    model.parameters().share(model.vocabulary().decoder()).first),
            measure("token_loss", places_of(share_, target_length, labelled), 0)};
  }

  /// Adds the squares of the errors, and of the expected gradients, to `squares`.
  Discrepancy compare_gradients(std::array<double, 2>& squares) {
    const NemoTensors gradients(expected_, "grad.", stage_.model());
    Discrepancy worst{"worst gradient", 0, limits_.each};
    for (const Parameter* parameter : stage_.parameters().held()) {
      const NemoTensors::Slice wanted = gradients.slice_for(parameter->weight);
      const std::vector<float> values = grid_.device.download(parameter->gradient);
      for (std::size_t i = 0; i < values.size(); ++i) {
        const double error = distance(values[i] / limits_.loss_scale, wanted.values[i]);
        if (error > worst.error * wanted.largest) {
          worst.error = error / wanted.largest;
          worst.where = parameter->spec.name;
        }
        if (!parameter->weight.owned) continue;
        squares[0] += error * error;
        squares[1] += std::pow(wanted.values[i], 2);
      }
    }
    return worst;
  }

  void take_worst_rank(Discrepancy& discrepancy) const {
    const Communicator& world = grid_.world;
    const double worst = world.max(discrepancy.error);
    world.broadcast(discrepancy.where,
                    static_cast<int>(world.max(discrepancy.error == worst ? world.rank() : 0)));
    discrepancy.error = worst;
  }

  Safetensors weights_, expected_;
  Stage stage_;
  const Grid& grid_;
  std::vector<Sample> samples_;
  Range share_;
  Limits limits_;
};

}  // namespace

std::vector<Discrepancy> compare_with_dump(const std::string& folder, const Config& config,
                                           const Machine& machine) {
  return Comparison(folder, config, machine).run(config.layout.micro_batch);
}

}  // namespace proa
