// The kinds of source that `open_pretrained` chooses among.
#pragma once

#include "convert/pretrained.hpp"

namespace proa::convert {

PretrainedModel open_nemo_archive(const PretrainedRequest& request);
/// An unpacked archive, a folder of .ckpt files, or one such file.
PretrainedModel open_nemo_folder(const PretrainedRequest& request);
bool is_nemo_folder(const std::string& path);

PretrainedModel open_hf_folder(const PretrainedRequest& request);
PretrainedModel open_deepspeed_bert(const PretrainedRequest& request, const io::TensorFile& file);

/// Reads a source's settings as a deck with the request's overrides, and clears those that belong
/// to its past run, such as the parallel layout.
deck::Config pretrained_config(deck::Node settings, const PretrainedRequest& request);

}  // namespace proa::convert
