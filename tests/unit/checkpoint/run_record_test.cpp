#include "checkpoint/run_record.hpp"

#include "support/environment.hpp"
#include "tokenizer/framing.hpp"

namespace proa::testing {
namespace {

TEST(Framing, OneThatHasNoNameIsStoredAndApplied) {
  tokenizer::SpecialTokens special{.bos = 0, .eos = 2};
  special.own_framing = {.source_suffix = {2, 7}, .decoder_start = 2, .target_prefix = {8, 9}};
  const tokenizer::SpecialTokens stored =
      checkpoint::special_tokens_from_json(checkpoint::as_json(special));
  EXPECT_EQ(stored, special);
  Sample sample;
  tokenizer::set_target(sample, {5}, stored);
  EXPECT_EQ(sample.decoder_input, (Tokens{2, 8, 9, 5}));
  EXPECT_EQ(sample.labels, (Tokens{8, 9, 5, 2}));
}

TEST(Framing, BartsIsStoredByName) {
  const std::string text =
      R"({"added":[],"bos":0,"cls":-1,"eos":2,"framing":"bart","mask":-1,"modes":[],"pad":1,)"
      R"("sentinels":[],"sep":-1})";
  const tokenizer::SpecialTokens special = checkpoint::special_tokens_from_json(text);
  const tokenizer::Framing bart{
      .source_prefix = {0}, .source_suffix = {2}, .decoder_start = 2, .target_prefix = {0}};
  EXPECT_EQ(special.framing(), bart);
  EXPECT_EQ(checkpoint::as_json(special), text);
}

}  // namespace
}  // namespace proa::testing
