#include "convert/hub_export.hpp"

#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "convert/hub_settings.hpp"
#include "convert/hub_tokenizer.hpp"
#include "convert/safetensors.hpp"

namespace proa {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// In transformers' T5 one switch both ties the head and scales its input.
bool has_tied_t5_head(const ModelConfig& model) {
  return model.tie_head && model.scale_output && model.transformers_type != "mt5";
}

Json t5_settings(const ModelConfig& model) {
  const StackConfig& stack = model.encoder;
  const auto [function, gated] = stack.activation();
  // Its "gated-gelu" means the tanh form.
  const std::string activation =
      function == Nonlinearity::gelu_erf ? "gelu_python" : hub_activation(function);
  return {{"architectures",
           {model.transformers_type == "mt5" ? "MT5ForConditionalGeneration"
                                             : "T5ForConditionalGeneration"}},
          {"num_layers", stack.layers},
          {"num_decoder_layers", model.decoder.layers},
          {"d_model", stack.hidden},
          {"d_ff", stack.feed_forward},
          {"num_heads", stack.heads},
          {"d_kv", stack.head_size},
          {"layer_norm_epsilon", stack.norm_epsilon},
          {"relative_attention_num_buckets", stack.buckets},
          {"relative_attention_max_distance", stack.max_distance},
          {"dropout_rate", stack.hidden_dropout},
          {"feed_forward_proj", gated ? "gated-" + replaced(activation, "_new", "") : activation},
          {"tie_word_embeddings", has_tied_t5_head(model)}};
}

Json bart_settings(const ModelConfig& model) {
  const StackConfig& first = model.encoder;
  Json settings{{"architectures",
                 {first.block_type == BlockType::post_ln ? "BartForConditionalGeneration"
                                                         : "BlenderbotForConditionalGeneration"}},
                {"d_model", first.hidden},
                {"activation_function", hub_activation(first.activation().function)},
                {"max_position_embeddings", model.max_positions},
                {"dropout", first.hidden_dropout},
                {"attention_dropout", first.attention_dropout},
                {"activation_dropout", first.activation_dropout},
                {"init_std", first.init_deviation},
                {"scale_embedding", false},
                {"tie_word_embeddings", model.tie_head}};
  for (const StackConfig* stack : {&first, &model.decoder}) {
    settings[stack->name + "_layers"] = stack->layers;
    settings[stack->name + "_ffn_dim"] = stack->feed_forward;
    settings[stack->name + "_attention_heads"] = stack->heads;
  }
  return settings;
}

const char* bert_class(const EncoderHeads& heads) {
  if (heads.labels > 0) return "BertForSequenceClassification";
  if (heads.masked_words) return heads.next_sentence ? "BertForPreTraining" : "BertForMaskedLM";
  return heads.next_sentence ? "BertForNextSentencePrediction" : "BertModel";
}

Json bert_settings(const Config& config) {
  const ModelConfig& model = config.model;
  const StackConfig& stack = model.encoder;
  Json settings{{"architectures", {bert_class(model.heads)}},
                {"num_hidden_layers", stack.layers},
                {"hidden_size", stack.hidden},
                {"intermediate_size", stack.feed_forward},
                {"num_attention_heads", stack.heads},
                {"hidden_act", hub_activation(stack.activation().function)},
                {"layer_norm_eps", stack.norm_epsilon},
                {"initializer_range", stack.init_deviation},
                {"hidden_dropout_prob", stack.hidden_dropout},
                {"attention_probs_dropout_prob", stack.attention_dropout},
                {"max_position_embeddings", model.max_positions},
                {"type_vocab_size", model.segments}};
  const GlueTask* task = find_glue_task(config.fine_tuning.train.task);
  for (Index label = 0; label < model.heads.labels; ++label) {
    const std::string name = task && label < std::ssize(task->labels)
                                 ? task->labels[label]
                                 : fmt::format("LABEL_{}", label);
    settings["id2label"][std::to_string(label)] = name;
    settings["label2id"][name] = label;
  }
  return settings;
}

Json token_settings(const PretrainedModel& model) {
  const SpecialTokens& special = model.tokenizers.source.special();
  Json ids{{"pad_token_id", special.pad >= 0 ? special.pad : special.eos}};
  if (!model.config.model.encoder_only)
    ids.update({{"bos_token_id", special.bos},
                {"eos_token_id", special.eos},
                {"decoder_start_token_id", special.decoder_start()}});
  return ids;
}

Json generation_settings(const PretrainedModel& model) {
  const Tokenizer& tokenizer = model.tokenizers.source;
  Json settings = token_settings(model);
  settings["max_length"] = model.config.target_length();
  if (tokenizer.special().framing == Framing::bart)
    settings["forced_bos_token_id"] = tokenizer.special().bos;
  for (Index row = tokenizer.size(); row < model.rows.encoder; ++row)
    settings["suppress_tokens"].push_back(row);
  return settings;
}

TensorToWrite scaled_by(TensorToWrite tensor, Index root_of) {
  tensor.values = [read = tensor.values, factor = 1 / std::sqrt(static_cast<float>(root_of))] {
    std::vector<float> values = read();
    for (float& value : values) value *= factor;
    return values;
  };
  return tensor;
}

/// BART never reads the first two rows of its position tables, and the others have no such rows.
TensorToWrite with_offset(TensorToWrite table, Index from, Index to) {
  table.shape.front() += to - from;
  table.values = [read = table.values, extra = (to - from) * table.shape.back()] {
    std::vector<float> values = read();
    values.erase(values.begin(), values.begin() + std::max<Index>(-extra, 0));
    values.insert(values.begin(), std::max<Index>(extra, 0), 0);
    return values;
  };
  return table;
}

std::vector<TensorToWrite> tensors_of(const PretrainedModel& source, HubFamily family) {
  const ModelConfig& model = source.config.model;
  Weights weights = source.weights;
  const bool t5 = family == HubFamily::t5;
  if (t5 && model.tie_head && !has_tied_t5_head(model))
    weights["head/weight"] = weights.at("embedding/words/weight");
  if (const std::string name = "embedding/positions/weight";
      family == HubFamily::bart && model.share_positions) {
    weights["encoder/" + name] = weights["decoder/" + name] = source.weights.at(name);
    weights.erase(name);
  }
  std::vector<TensorToWrite> tensors;
  for (const auto& [name, weight] : weights) {
    TensorToWrite tensor{full_hub_name(hub_names(name, family, model).front(), family),
                         weight.shape, [own = weight] { return own.finite_values(); }};
    const StackConfig& stack = name.starts_with("decoder") ? model.decoder : model.encoder;
    // T5 divides no scores, so its queries take the factor.
    if (t5 && stack.normalize_scores && name.ends_with("query/weight"))
      tensor = scaled_by(tensor, stack.head_size);
    if (model.scale_output && name == "head/weight")
      tensor = scaled_by(tensor, model.decoder.hidden);
    if (name.ends_with("positions/weight"))
      tensor =
          with_offset(tensor, model.position_offset,
                      family == HubFamily::bart && stack.block_type == BlockType::post_ln ? 2 : 0);
    if (tensor.name == "final_logits_bias") tensor.shape.insert(tensor.shape.begin(), 1);
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

void write_folder(const PretrainedModel& source, const std::string& type, const fs::path& folder) {
  const ModelConfig& model = source.config.model;
  Json settings{{"model_type", type}, {"vocab_size", source.rows.encoder}};
  const HubFamily family = family_of(settings, "");
  settings.update(
      family == HubFamily::t5
          ? t5_settings(model)
          : (family == HubFamily::bart ? bart_settings(model) : bert_settings(source.config)));
  settings.update(token_settings(source));
  write_file(folder / "config.json", settings.dump(2) + '\n');
  if (!model.encoder_only)
    write_file(folder / "generation_config.json", generation_settings(source).dump(2) + '\n');
  write_hub_tokenizer(folder, source.tokenizers.source, source.config);
  write_safetensors(folder / "model.safetensors", tensors_of(source, family));
}

}  // namespace

void export_to_hub(const PretrainedModel& model, const std::string& folder) {
  const auto [type, obstacle] = plan_export(model.config);
  if (!obstacle.empty()) throw InputError("{} cannot be exported: {}", model.path, obstacle);
  if (model.tokenizers.second)
    throw InputError("{} cannot be exported: transformers' {} has one tokenizer, not two",
                     model.path, type);
  std::error_code fault;
  const fs::path whole = (fs::absolute(folder) / "").lexically_normal().parent_path(),
                 partial = partial_name(whole);
  if (fs::exists(whole, fault) && !(fs::is_directory(whole, fault) && fs::is_empty(whole, fault)))
    throw InputError("-o {} exists and is no empty folder; remove it, or choose another name",
                     folder);
  if (!fs::create_directory(partial, fault))
    throw InputError(
        "cannot make {}: {}", partial.string(),
        fault ? fault.message() : "it exists, perhaps from an export that was cut off; remove it");
  try {
    write_folder(model, type, partial);
    publish(whole);
  } catch (...) {
    fs::remove_all(partial, fault);
    throw;
  }
}

}  // namespace proa
