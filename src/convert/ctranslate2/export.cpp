#include "convert/ctranslate2/export.hpp"

#include "base/errors.hpp"
#include "convert/ctranslate2/caller_notes.hpp"
#include "convert/ctranslate2/text_files.hpp"
#include "convert/ctranslate2/variables.hpp"
#include "convert/export_folder.hpp"

namespace proa::convert::ctranslate2 {
namespace {

std::string find_stack_obstacle(const model::ModelConfig& model, const model::StackConfig& stack) {
  using model::Positions;
  const auto lacks = [&](std::string_view setting) {
    return fmt::format("CTranslate2 has nothing for model.{}.{}", stack.name, setting);
  };
  const bool is_decoder = &stack == &model.decoder;
  if (stack.architecture == model::Architecture::perceiver) return lacks("arch = perceiver");
  if (stack.block_type == model::BlockType::normformer)
    return lacks("transformer_block_type = normformer");
  if (stack.activation_name == model::ActivationName::squared_relu)
    return lacks("activation = squared-relu");
  if (stack.positions == Positions::kerple) return lacks("position_embedding_type = kerple");
  if (stack.positions == Positions::alibi && !is_decoder)
    return lacks("position_embedding_type = alibi");
  if (stack.positions == Positions::relative && is_decoder && !stack.bias_self_attention_only)
    return lacks("relative_position_bias_self_attention_only = false");
  if (stack.positions == Positions::alibi && stack.layer_scaling && stack.layers > 1)
    return lacks("apply_query_key_layer_scaling = true with alibi");
  if (model.learns_positions(stack) &&
      (stack.has_position_bias() || stack.positions == Positions::rotary))
    return "CTranslate2 needs model.share_position_embeddings = false, since it cannot give a "
           "decoder two kinds of positions";
  return {};
}

}  // namespace

std::string find_obstacle(const model::ModelConfig& model) {
  if (model.encoder_only) return "only models with a decoder are written for CTranslate2";
  if (model.encoder.norm_epsilon != model.decoder.norm_epsilon)
    return "CTranslate2 needs one layernorm_epsilon for both stacks";
  const std::string of_encoder = find_stack_obstacle(model, model.encoder);
  return of_encoder.empty() ? find_stack_obstacle(model, model.decoder) : of_encoder;
}

void export_model(const PretrainedModel& model, const std::string& folder,
                  Quantization quantization) {
  if (const std::string obstacle = find_obstacle(model.config.model); !obstacle.empty())
    throw InputError("{} cannot be exported: {}", model.path, obstacle);
  write_export_folder(folder, [&](const std::filesystem::path& partial) {
    write_text_files(partial, with_languages_of_run(model));
    describe_variables(model, quantization).write(partial / "model.bin");
  });
  note_what_callers_must_do(with_languages_of_run(model));
}

}  // namespace proa::convert::ctranslate2
