#include "train/diagnostics/comparison.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/errors.hpp"
#include "convert/nemo/batch.hpp"
#include "convert/nemo/weights.hpp"
#include "io/safetensors.hpp"
#include "model/parameters/gradient_buffers.hpp"
#include "pipeline/executor.hpp"
#include "plan/placement.hpp"

namespace proa::train {
namespace {

using Observed = std::map<std::string, std::vector<float>, std::less<>>;

struct Limits {
  double each, all_gradients, loss_scale;
};

/// A wrong kind of GELU moves logits by only 4e-4, so the fp32 limit has to be well below that.
Limits limits_for(DType precision) {
  if (precision == DType::f32) return {5e-5, 5e-5, 1};
  return {0.3, 0.08, precision == DType::f16 ? 256.0 : 1.0};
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
                   const io::TensorFile& expected, const std::string& name) {
  if (values.empty()) return 0;
  const std::vector<float> wanted = expected.at(name).floats();
  std::vector<Index> shape = expected.at(name).shape;
  shape.resize(std::max<std::size_t>(shape.size(), 3), 1);
  const Index width = std::ssize(values) / std::ssize(places);
  double worst = 0;
  for (Index row = 0; row < std::ssize(places); ++row) {
    const auto [sample, position, counts] = places[row];
    if (sample >= shape[0] || position >= shape[1] || first + width > shape[2])
      throw InputError("{}: {} is smaller than the batch and the deck make it", expected.path,
                       name);
    const Index start = (sample * shape[1] + position) * shape[2] + first;
    for (Index c = 0; counts && c < width; ++c)
      worst = std::max(worst, distance(values[row * width + c], wanted[start + c]));
  }
  return worst;
}

double largest_of(const io::StoredTensor& tensor) {
  return std::abs(
      std::ranges::max(tensor.floats(), {}, [](float value) { return std::abs(value); }));
}

class Comparison {
 public:
  Comparison(const std::string& folder, const deck::Config& config, model::EmbeddingRows rows,
             const parallel::ComputeContext& context)
      : expected_(io::read_safetensors(folder + "/expected.safetensors")),
        stage_(plan::make_stage(config, rows, context.grid(config.layout))),
        gradients_(stage_.weights()),
        grid_(stage_.grid()),
        samples_(convert::read_nemo_batch(io::read_safetensors(folder + "/batch.safetensors"),
                                          stage_.model())),
        share_(pipeline::replica_share(grid_, std::ssize(samples_))),
        limits_(limits_for(config.model.precision)) {}

  model::Stage& stage() { return stage_; }

  /// Runs only the forward pass. Errors are relative to the largest expected value.
  std::vector<Discrepancy> run_forward(Index micro_batch) {
    pipeline::run_passes(stage_, own_samples(),
                         {.micro_batch = micro_batch, .observer = observer()});
    const model::ModelConfig& model = stage_.model().config();
    std::vector<Discrepancy> found;
    grid_.world.agree([&] {
      if (!model.encoder_only || model.heads.masked_words) found.push_back(compare_logits());
      if (model.heads.next_sentence || model.heads.labels > 0)
        found.push_back(measure("pooled_logits",
                                places_of(
                                    share_, [](Index) { return 1; }, always),
                                0));
      if (found.empty()) found.push_back(compare_encoder_output());
    });
    for (Discrepancy& discrepancy : found) {
      take_worst_rank(discrepancy);
      discrepancy.error /= largest_of(expected_.at(discrepancy.measure));
      discrepancy.limit *= 2;
    }
    return found;
  }

  std::vector<Discrepancy> run(Index micro_batch) {
    const double targets = pipeline::count_tokens(grid_, own_samples()).targets.tokens;
    const pipeline::PassOptions options{
        .training = true,
        .loss_weight = static_cast<float>(limits_.loss_scale / targets),
        .observer = observer(),
        .micro_batches = pipeline::common_micro_batches(grid_, share_.count, micro_batch),
        .reducer = &gradients_.reducer()};
    double loss = pipeline::run_passes(stage_, own_samples(), options).sum(grid_.device).tokens;
    grid_.world.all_reduce(std::span(&loss, 1));
    gradients_.finish_reducing();

    std::vector<Discrepancy> found;
    std::array<double, 2> squares{};
    grid_.world.agree([&] {
      found = {compare_encoder_output(), compare_logits(), compare_token_losses()};
      found.push_back(
          {"loss", distance(loss / targets, expected_.at("loss").floats()[0]), limits_.each});
      found.push_back(compare_gradients(squares));
    });
    for (Discrepancy& discrepancy : found) take_worst_rank(discrepancy);
    grid_.world.all_reduce(squares);
    found.push_back({"all gradients", std::sqrt(squares[0] / squares[1]), limits_.all_gradients});
    return found;
  }

 private:
  static bool always(Index /*sample*/, Index /*position*/) { return true; }

  std::span<const Sample> own_samples() const {
    return std::span(samples_).subspan(share_.first, share_.count);
  }

  std::function<void(std::string_view, const Tensor&)> observer() {
    return [this](std::string_view name, const Tensor& tensor) {
      std::ranges::copy(grid_.device.download(tensor),
                        std::back_inserter(seen_[std::string(name)]));
    };
  }

  Discrepancy measure(const char* name, const std::vector<Place>& places, Index first) {
    return {name, worst_error(seen_[name], places, first, expected_, name), limits_.each};
  }

  template <class Counts>
  std::vector<Place> target_places(const Counts& counts) const {
    return places_of(
        share_, [&](Index sample) { return std::ssize(samples_[sample].labels); }, counts);
  }

  Discrepancy compare_encoder_output() {
    const model::StackConfig& encoder = stage_.model().config().encoder;
    const auto length = [&](Index sample) {
      return encoder.architecture == model::Architecture::perceiver
                 ? encoder.latents
                 : std::ssize(samples_[sample].source);
    };
    return measure("encoder_output", places_of(share_, length, always), 0);
  }

  Discrepancy compare_logits() {
    const model::Model& model = stage_.model();
    return measure("logits", target_places(always),
                   model.parameters().share(model.vocabulary().decoder()).first);
  }

  Discrepancy compare_token_losses() {
    const auto labelled = [&](Index sample, Index position) {
      return samples_[sample].labels[position] != Sample::uncounted;
    };
    return measure("token_loss", target_places(labelled), 0);
  }

  /// Adds the squares of the errors, and of the expected gradients, to `squares`.
  Discrepancy compare_gradients(std::array<double, 2>& squares) {
    constexpr std::string_view prefix = "grad.";
    io::TensorFile stored{expected_.path};
    for (const auto& [name, tensor] : expected_.tensors)
      if (name.starts_with(prefix)) stored.tensors[name.substr(prefix.size())] = tensor;
    const convert::Weights gradients = convert::nemo_weights({stored}, stage_.model());
    Discrepancy worst{"worst gradient", 0, limits_.each};
    for (const model::Parameter* parameter : stage_.parameters().held()) {
      const auto& [own, gradient, cast_weight] = parameter->own;
      if (!gradient) continue;
      const convert::Weight& whole = gradients.at(parameter->spec.name);
      const std::vector<float> wanted = own.slice_of(whole.read());
      const double largest = largest_of(stored.at(whole.origin));
      const std::vector<float> values = grid_.device.download(gradient);
      for (std::size_t i = 0; i < values.size(); ++i) {
        const double error = distance(values[i] / limits_.loss_scale, wanted[i]);
        if (error > worst.error * largest) {
          worst.error = error / largest;
          worst.where = parameter->spec.name;
        }
        if (!own.owned) continue;
        squares[0] += error * error;
        squares[1] += std::pow(wanted[i], 2);
      }
    }
    return worst;
  }

  void take_worst_rank(Discrepancy& discrepancy) const {
    const parallel::Communicator& world = grid_.world;
    const double worst = world.max(discrepancy.error);
    world.broadcast(discrepancy.where,
                    static_cast<int>(world.max(discrepancy.error == worst ? world.rank() : 0)));
    discrepancy.error = worst;
  }

  io::TensorFile expected_;
  model::Stage stage_;
  model::GradientBuffers gradients_;
  const parallel::Grid& grid_;
  std::vector<Sample> samples_;
  Range share_;
  Limits limits_;
  Observed seen_;
};

}  // namespace

std::vector<Discrepancy> compare_with_dump(const std::string& folder, const RunDeck& deck,
                                           const parallel::ComputeContext& context) {
  const deck::Config& config = deck.config;
  if (deck.pretrained) {
    Comparison comparison(folder, config, deck.pretrained->rows, context);
    convert::load_pretrained(*deck.pretrained, comparison.stage());
    return comparison.run_forward(config.layout.micro_batch);
  }
  if (config.model.encoder_only)
    throw InputError("a case with no decoder needs model.restore_from_path");
  const convert::NemoShards weights{io::read_safetensors(folder + "/weights.safetensors")};
  Comparison comparison(folder, config, convert::nemo_embedding_rows(weights, config.model),
                        context);
  convert::load_weights(convert::nemo_weights(weights, comparison.stage().model()),
                        comparison.stage());
  return comparison.run(config.layout.micro_batch);
}

}  // namespace proa::train
