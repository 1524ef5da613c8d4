#include "generate/step_decoder.hpp"

#include <algorithm>

namespace proa::generate {
namespace {

std::vector<Sample> sources_of(const std::vector<Prompt>& prompts) {
  std::vector<Sample> samples;
  for (const Prompt& prompt : prompts) samples.push_back({prompt.source});
  return samples;
}

bool has_latents(const model::Stage& stage) {
  return stage.model().config().encoder.architecture == model::Architecture::perceiver;
}

}  // namespace

StepDecoder::StepDecoder(const model::Stage& stage, const std::vector<Prompt>& prompts, Token bos,
                         Index width)
    : stage_(stage), width_(width), pass_(stage.new_pass(sources_of(prompts))) {
  for (const Prompt& prompt : prompts) {
    memory_.push_back(
        {memory_.empty() ? 0 : memory_.back().end(),
         has_latents(stage) ? stage.model().config().encoder.latents : std::ssize(prompt.source)});
    rows_.push_back({std::ssize(slots_), bos});
    for (Index i = 0; i < width; ++i, cache_rows_ += prompt.limit) slots_.push_back({cache_rows_});
  }
}

void StepDecoder::pack_step() {
  const Device& device = pass_.device;
  std::vector<Tokens> inputs;
  std::vector<Range> cached, memory;
  std::vector<std::int32_t> new_rows;
  for (const Row& row : rows_) {
    Slot& slot = slots_[row.slot];
    slot.tokens.push_back(row.input);
    inputs.push_back({row.input});
    cached.push_back({slot.start, position_ + 1});
    memory.push_back(memory_[row.slot / width_]);
    new_rows.push_back(static_cast<std::int32_t>(slot.start + position_));
  }
  std::vector<const Tokens*> words;
  for (const Tokens& input : inputs) words.push_back(&input);
  model::Batch& batch = pass_.batch;
  batch.target =
      model::pack_sequences(device, words, std::vector<std::uint64_t>(words.size()), position_);
  batch.cache = {.rows = cache_rows_,
                 .sequences = model::key_sequences(device, cached),
                 .new_rows = device.upload(new_rows, 1),
                 .moves = moves_.empty() ? Tensor() : device.upload(std::exchange(moves_, {}), 2)};
  // The first step takes the source through the encoder; later ones only attend to its output.
  if (position_ > 0)
    (has_latents(stage_) ? batch.latent : batch.source).sequences =
        model::key_sequences(device, memory);
}

model::Boundary StepDecoder::crossing(Index block) const {
  const model::Model& model = stage_.model();
  if (position_ == 0) return model.boundary(block);
  return block > model.decoder_start() ? model::Boundary{model.boundary(block).hidden}
                                       : model::Boundary{};
}

model::HeadOutputs StepDecoder::step() {
  const parallel::Communicator& pipeline = stage_.grid().pipeline;
  pack_step();
  caches_.resize(stage_.chunks().size());
  model::Activations x;
  for (Index chunk = 0; chunk < std::ssize(caches_); ++chunk) {
    x = stage_.allocate(pass_, crossing(stage_.chunks()[chunk].first));
    std::vector<parallel::Message> arriving, leaving;
    model::add_messages(x, stage_.previous_stage(), arriving);
    pipeline.exchange({}, arriving).wait();

    if (position_ == 0) stage_.encode(pass_, chunk, x);
    stage_.step(pass_, chunk, x, caches_[chunk]);

    model::add_messages(x, stage_.next_stage(), leaving);
    pipeline.exchange(leaving, {}).wait();
  }
  ++position_;
  return x.outputs;
}

// Copies the parent's cache into a free slot. Hypotheses share most of their prefix, so only the
// last few rows need copying.
Index StepDecoder::branch(Index parent, std::vector<bool>& taken) {
  Index free = parent - parent % width_;
  while (taken[free]) ++free;
  require(free / width_ == parent / width_, "a prompt has no more rows than its width");
  taken[free] = true;
  const Slot& from = slots_[parent];
  Slot& to = slots_[free];
  for (Index i = std::ranges::mismatch(from.tokens, to.tokens).in1 - from.tokens.begin();
       i < position_; ++i)
    moves_.insert(moves_.end(), {static_cast<std::int32_t>(from.start + i),
                                 static_cast<std::int32_t>(to.start + i)});
  to.tokens = from.tokens;
  return free;
}

void StepDecoder::extend(const std::vector<Extension>& extensions) {
  std::vector<bool> taken(slots_.size() + 1), inherited(slots_.size());
  for (const Extension& extension : extensions) taken[rows_[extension.row].slot] = true;
  std::vector<Row> next;
  for (const auto& [row, token] : extensions) {
    const Index parent = rows_[row].slot;
    next.push_back({inherited[parent] ? branch(parent, taken) : parent, token});
    inherited[parent] = true;
  }
  rows_ = std::move(next);
}

}  // namespace proa::generate
