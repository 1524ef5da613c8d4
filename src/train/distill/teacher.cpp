#include "train/distill/teacher.hpp"

#include "base/errors.hpp"
#include "deck/deck.hpp"
#include "io/watched_file.hpp"
#include "kernels/runtime/phase.hpp"
#include "model/fast_paths.hpp"
#include "plan/placement.hpp"
#include "tokenizer/token_names.hpp"

namespace proa::train {
namespace {

deck::Config in_layout_of(const deck::Config& student, const convert::PretrainedModel& teacher) {
  const std::vector<std::string> layout{
      fmt::format("model.tensor_model_parallel_size={}", student.layout.tensor),
      fmt::format("model.pipeline_model_parallel_size={}", student.layout.pipeline)};
  const std::string settings = deck::resolved_deck(teacher.config, deck::LayoutKeys::left_out);
  try {
    deck::Config config =
        deck::read_deck(deck::parse_deck(settings, teacher.path), layout, 0).config;
    config.model.precision = student.model.precision;
    config.compute = student.compute;
    return config;
  } catch (const InputError& error) {
    throw InputError("the teacher runs in the student's layout, but for it {}", error.what());
  }
}

/// A model and its export hold one vocabulary in different files, so the tokens are compared.
bool are_alike(const tokenizer::Tokenizer& one, const tokenizer::Tokenizer& other) {
  std::vector<std::string> names = tokenizer::names_of_tokens(one);
  std::vector<std::string> other_names = tokenizer::names_of_tokens(other);
  // An export may have names for the rows that pad the embedding.
  for (auto* list : {&names, &other_names})
    while (list->back().starts_with("<unused_")) list->pop_back();
  const tokenizer::Framing framing = one.special().framing(),
                           other_framing = other.special().framing();
  return names == other_names && one.special().eos == other.special().eos &&
         framing.decoder_start == other_framing.decoder_start &&
         framing.target_prefix == other_framing.target_prefix;
}

}  // namespace

std::shared_ptr<const convert::PretrainedModel> open_teacher(const deck::Config& student) {
  try {
    convert::PretrainedRequest request;
    request.source.path = student.distillation.teacher;
    auto teacher = std::make_shared<convert::PretrainedModel>(convert::open_pretrained(request));
    if (teacher->config.model.encoder_only) throw InputError("{} has no decoder", teacher->path);
    return teacher;
  } catch (const InputError& error) {
    throw InputError("the teacher: {}", error.what());
  }
}

std::string checksum_of_weights(const convert::PretrainedModel& teacher) {
  std::uint64_t checksum = 0;
  for (const auto& [name, weight] : teacher.weights) {
    const std::vector<float> values = weight.read();
    checksum = io::extend_checksum(
        checksum, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
  }
  return std::to_string(checksum);
}

void require_shared_vocabulary(const convert::PretrainedModel& teacher, const deck::Config& student,
                               const tokenizer::Tokenizers& tokenizers, model::EmbeddingRows rows) {
  if (!are_alike(teacher.tokenizers.source, tokenizers.source) ||
      !are_alike(teacher.tokenizers.target(), tokenizers.target()) ||
      teacher.rows.encoder != rows.encoder || teacher.rows.decoder() != rows.decoder())
    throw InputError(
        "model.distillation.token_weight needs one vocabulary, but the teacher {} has other "
        "tokens, language tags or embedding rows than the student; set it to 0",
        teacher.path);
  const model::ModelConfig& model = teacher.config.model;
  const deck::SampleLengths lengths = student.sample_lengths();
  for (const auto& [longest, length, key] :
       {std::tuple{model.longest_sequence(model.encoder), lengths.source, lengths.source_key},
        {model.longest_sequence(model.decoder), lengths.target, lengths.target_key}})
    if (length > longest)
      throw InputError("{} = {}, but the teacher has only {} positions; lower it", key, length,
                       longest);
}

Teacher::Teacher(const convert::PretrainedModel& model, const deck::Config& student,
                 const parallel::Grid& grid)
    : config_(in_layout_of(student, model)), stage_(plan::make_stage(config_, model.rows, grid)) {
  note("The teacher is {}", model.path);
  model::check_fast_paths(config_.model, config_.compute, grid);
  convert::load_weights(model.weights, stage_);
}

pipeline::TeacherLogits Teacher::run(std::span<const Sample> samples, Index micro_batches) const {
  const Phase phase("the teacher's forward pass");
  std::vector<Tensor> head_inputs =
      pipeline::run_passes(stage_, samples, {.micro_batches = micro_batches, .stops_at_head = true})
          .head_inputs;
  // The heads of both models are on the last stage, and are sharded alike.
  const model::Block& head = stage_.model().block(stage_.model().size() - 1);
  return [&head, head_inputs = std::move(head_inputs)](const model::Pass& pass, Index micro_batch,
                                                       Range tokens) {
    model::Activations x{.hidden = head_inputs[micro_batch].row_range(tokens.first, tokens.count)};
    std::any no_cache;
    head.step(pass, x, no_cache);
    return x.outputs.logits;
  };
}

}  // namespace proa::train
