#include "scores/scores.hpp"

#include "support/golden.hpp"

namespace proa::testing {
namespace {

TEST(Scores, MatchSacreBleu) {
  const auto cases = golden("bleu.json")["cases"];
  ASSERT_EQ(cases.size(), 19);
  for (const auto& example : cases) {
    SCOPED_TRACE(example["name"]);
    const scores::Lines hypotheses = example["hypotheses"];
    scores::References references(hypotheses.size());
    for (const auto& file : example["references"])
      for (std::size_t line = 0; line < hypotheses.size(); ++line)
        references[line].push_back(file[line]);
    ASSERT_EQ(example["bleu"].size(), 4);
    for (const auto& [name, expected] : example["bleu"].items()) {
      SCOPED_TRACE(name);
      const scores::BleuTokenizer tokenizer = scores::bleu_tokenizer_named(name);
      const scores::Bleu bleu = scores::corpus_bleu(hypotheses, references, tokenizer);
      EXPECT_EQ(expected["counts"], bleu.matches);
      EXPECT_EQ(expected["totals"], bleu.totals);
      EXPECT_EQ(expected["hypothesis_length"], bleu.hypothesis_length);
      EXPECT_EQ(expected["reference_length"], bleu.reference_length);
      EXPECT_NEAR(bleu.score, expected["score"], 1e-9);
    }
    EXPECT_NEAR(scores::corpus_chrf(hypotheses, references).score, example["chrf"], 1e-9);
    EXPECT_NEAR(scores::corpus_chrf(hypotheses, references, 2).score, example["chrf_plus_plus"],
                1e-9);
  }
}

}  // namespace
}  // namespace proa::testing
