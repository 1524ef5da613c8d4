#include "tokenizer/tokenizer.hpp"

#include "io/line_reader.hpp"
#include "support/file_with.hpp"
#include "support/golden.hpp"

namespace proa::testing {
namespace {

TEST(YouTokenToMe, EncodesAndDecodesAsItsMakersDo) {
  const tokenizer::Tokenizer tokenizer =
      tokenizer::Tokenizer::from_file(data_file("yttm/bpe.model"));
  const auto expected = golden("yttm/expected.json");
  EXPECT_EQ(expected["vocab_size"], tokenizer.size());
  const std::vector<std::string> lines = io::read_lines(data_file("yttm/lines.txt"));
  ASSERT_EQ(lines.size(), expected["ids"].size());
  for (std::size_t i = 0; i < lines.size(); ++i) {
    EXPECT_EQ(expected["ids"][i], tokenizer.encode(lines[i])) << lines[i];
    EXPECT_EQ(expected["text"][i], tokenizer.decode(tokenizer.encode(lines[i])));
  }
  const std::string model = tokenizer.files().model;
  EXPECT_TRUE(refuses(
      [&] { tokenizer::Tokenizer::from_file(file_with(model.substr(0, model.size() / 2))); },
      {"damaged YouTokenToMe"}));
}

TEST(Tokenizer, AddsNemosSpecialTokens) {
  const auto expected = golden("indexed/expected.json")["tokenizer"]["ids_t5_100_sentinels"];
  tokenizer::Tokenizer t5 = tokenizer::Tokenizer::from_file(data_file("tiny.model")),
                       translation = t5;
  t5.add_pretraining_tokens({100});
  const tokenizer::SpecialTokens& ids = t5.special();
  for (const auto& [name, id] : {std::pair{"cls", ids.cls},
                                 {"sep", ids.sep},
                                 {"mask", ids.mask},
                                 {"pad", ids.pad},
                                 {"bos", ids.bos},
                                 {"eos", ids.eos}})
    EXPECT_EQ(expected[name], id) << name;
  EXPECT_EQ(expected["sentinels"], ids.sentinels);
  EXPECT_EQ(expected["vocab_size"], t5.size());
  const std::string text = "The <extra_id_12> guard <extra_id_1>";
  EXPECT_EQ(t5.encode_prompt(text).back(), ids.sentinels[1]);
  EXPECT_EQ(t5.decode(t5.encode_prompt(text)), text);
  EXPECT_EQ(t5.encode_prompt("<extra_id_100>"), t5.encode("<extra_id_100>"));

  translation.add_translation_tokens();
  EXPECT_EQ(translation.special().pad, 200);
}

}  // namespace
}  // namespace proa::testing
