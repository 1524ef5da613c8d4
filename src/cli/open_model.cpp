#include "cli/open_model.hpp"

#include <random>

#include "checkpoint/run_directory.hpp"
#include "convert/classifier.hpp"
#include "convert/pretrained.hpp"
#include "deck/deck.hpp"
#include "plan/placement.hpp"

namespace proa::cli {
namespace {

bool is_hf_folder(const std::string& path) {
  std::error_code absent;
  return std::filesystem::exists(std::filesystem::path(path) / "config.json", absent);
}

convert::PretrainedModel open_as_pretrained(const std::string& path) {
  convert::PretrainedRequest request;
  request.source.path = path;
  return convert::open_pretrained(request);
}

/// Collective.
generate::ModelSource open_converted(const std::string& path,
                                     const std::vector<std::string>& overrides,
                                     const parallel::Communicator& world) {
  std::shared_ptr<convert::PretrainedModel> model;
  deck::Config config;
  world.agree([&] {
    model = std::make_shared<convert::PretrainedModel>(open_as_pretrained(path));
    const std::string settings = deck::resolved_deck(model->config, deck::LayoutKeys::left_out);
    config = deck::read_deck(deck::parse_deck(settings, path), overrides, world.size()).config;
    convert::fit_classifier(config, *model);
  });
  return {.description = model->path,
          .config = config,
          .tokenizers = model->tokenizers,
          .rows = model->rows,
          .load_weights = [model](model::Stage& stage) {
            convert::load_weights(model->weights, stage);
          }};
}

}  // namespace

generate::LoadedModel load_model(const std::string& path, const std::vector<std::string>& overrides,
                                 const parallel::Communicator& world) {
  if (is_hf_folder(path)) return {open_converted(path, overrides, world), world, plan::make_stage};
  generate::ModelSource source = generate::open_checkpoint_source(path, overrides, world);
  // An imported classifier may list its classes in another order than the task that it is given.
  const deck::Config& config = source.config;
  const bool is_imported = &config.fine_tuning.main_files() != &config.fine_tuning.train;
  if (config.model.encoder_only && is_imported) source = open_converted(path, overrides, world);
  return {std::move(source), world, plan::make_stage};
}

CheckpointFile::CheckpointFile(const std::string& source)
    : name_(source), is_temporary_(is_hf_folder(source)) {
  if (!is_temporary_) {
    name_ = path_ = checkpoint::find_checkpoint(source);
    return;
  }
  std::random_device random;
  path_ = std::filesystem::temp_directory_path() /
          fmt::format("proa-{:08x}{:08x}.h5", random(), random());
  convert::save_pretrained(open_as_pretrained(source), path_);
}

CheckpointFile::~CheckpointFile() {
  std::error_code ignored;
  if (is_temporary_) std::filesystem::remove(path_, ignored);
}

}  // namespace proa::cli
