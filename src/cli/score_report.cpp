#include "cli/score_report.hpp"

#include "base/words.hpp"

namespace proa::cli {

ScoreReport::ScoreReport(const scores::Lines& hypotheses, const scores::References& references,
                         const Arguments& arguments, std::string_view language)
    : lines(std::ssize(hypotheses)),
      bleu(scores::corpus_bleu(hypotheses, references,
                               arguments.has("tokenize")
                                   ? scores::bleu_tokenizer_named(arguments.text("tokenize"))
                                   : scores::bleu_tokenizer_for(language))),
      chrf(scores::corpus_chrf(hypotheses, references)),
      chrf_plus_plus(scores::corpus_chrf(hypotheses, references, 2)) {}

Json ScoreReport::json() const {
  return {{"bleu", bleu.score},
          {"chrf", chrf.score},
          {"chrf_plus_plus", chrf_plus_plus.score},
          {"lines", lines},
          {"brevity_penalty", bleu.brevity_penalty},
          {"hypothesis_length", bleu.hypothesis_length},
          {"reference_length", bleu.reference_length},
          {"signatures",
           {{"bleu", bleu.signature},
            {"chrf", chrf.signature},
            {"chrf_plus_plus", chrf_plus_plus.signature}}}};
}

std::string ScoreReport::text() const {
  return fmt::format(
      "BLEU {:.1f}  chrF {:.1f}  chrF++ {:.1f}  ({}; {} words for the reference's {})\n  BLEU    "
      "{}\n  chrF    {}\n  chrF++  {}",
      bleu.score, chrf.score, chrf_plus_plus.score, counted(lines, "line"),
      with_commas(bleu.hypothesis_length), with_commas(bleu.reference_length), bleu.signature,
      chrf.signature, chrf_plus_plus.signature);
}

}  // namespace proa::cli
