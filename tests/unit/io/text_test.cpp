#include <zlib.h>

#include "base/files.hpp"
#include "base/words.hpp"
#include "data/pairs/parallel_text.hpp"
#include "io/line_reader.hpp"
#include "scores/scores.hpp"
#include "support/golden.hpp"

namespace proa::testing {
namespace {

using namespace std::string_literals;

std::string file_with(const std::string& bytes, const std::string& name = "lines.txt") {
  write_file(scratch_file(name), bytes);
  return scratch_file(name);
}

std::string utf16(const std::u16string& text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : u"\uFEFF" + text)
    for (const int shift : {big_endian ? 8 : 0, big_endian ? 0 : 8})
      bytes += static_cast<char>(unit >> shift);
  return bytes;
}

TEST(LineReader, ReadsTextHoweverItWasSaved) {
  const scores::Lines expected{"größer", "", "a\rb\u2028c\0d"s, "𝄞"};
  const std::u16string wide = u"größer\r\n\r\na\rb\u2028c\0d\r\n𝄞"s;
  for (const std::string& bytes :
       {"größer\n\na\rb\u2028c\0d\n𝄞\n"s, "\uFEFFgrößer\r\n\r\na\rb\u2028c\0d\r\n𝄞"s,
        utf16(wide, false), utf16(wide, true)})
    EXPECT_EQ(io::read_lines(file_with(bytes)), expected);
  EXPECT_TRUE(io::read_lines(file_with("")).empty());
}

TEST(LineReader, JoinsASurrogatePairAcrossBlocks) {
  std::u16string wide;
  std::string narrow;
  for (int i = 0; i < 40000; ++i) {
    wide += u"𝄞";
    narrow += "𝄞";
  }
  EXPECT_TRUE(io::read_lines(file_with(utf16(wide, false))) == scores::Lines{narrow});
}

TEST(LineReader, ReadsGzipOfSeveralMembersAndRefusesATruncatedOne) {
  const std::string path = scratch_file("members.gz");
  for (const char* line : {"one\n", "two\n"}) {
    gzFile file = gzopen(path.c_str(), "ab");
    gzputs(file, line);
    gzclose(file);
  }
  EXPECT_EQ(io::read_lines(path), (scores::Lines{"one", "two"}));
  const std::string whole(MappedFile(path).bytes());
  EXPECT_EQ(io::read_lines(file_with(whole + "\0\0\0"s + whole + "\0"s)).size(), 4);
  EXPECT_TRUE(refuses([&] { io::read_lines(file_with(whole + "three\n")); }, {"damaged"}));
  EXPECT_TRUE(refuses([&] { io::read_lines(file_with(whole.substr(0, whole.size() - 5))); },
                      {"truncated"}));
}

TEST(LineReader, NamesWhatItCannotRead) {
  EXPECT_TRUE(refuses(
      [] {
        io::read_lines(
            file_with("ok\ngr\xF6\xDF"
                      "er\n"));
      },
      {"lines.txt:2", "0xF6"}));
  EXPECT_TRUE(refuses([] { io::read_lines(file_with("one\rtwo\r")); }, {"CR alone"}));
  EXPECT_TRUE(refuses([] { io::read_lines(file_with("o\0n\0e\0"s)); }, {"UTF-16"}));
  EXPECT_TRUE(refuses(
      [] {
        io::read_lines(file_with(utf16({u'a', 0xD800, u'b'}, false)));
      },
      {"surrogate"}));
  EXPECT_TRUE(refuses([] { io::read_lines(scratch_file("")); }, {"folder"}));
}

TEST(AlignedFiles, StaysAlignedAndForgivesOnlyBlankLinesAtTheEnd) {
  const auto open = [](const std::string& source, const std::string& target) {
    return data::open_aligned({"pairs", {file_with(source, "a")}, {file_with(target, "b")}})
        .front();
  };
  const data::AlignedText text = open("\uFEFFa\rb\r\n\r\nc\u2028\0d\r\n\r\n \r\n"s, "x\ny\nz");
  ASSERT_EQ(text.pairs, 3);
  scores::Lines lines;
  for (Index line = 0; line < text.pairs; ++line)
    lines.push_back(text.source->line(line) + text.target->line(line));
  EXPECT_EQ(lines, (scores::Lines{"a\rbx", "y", "c\u2028\0dz"s}));
  EXPECT_TRUE(refuses([&] { open("a\n\nb\n", "x\ny\n"); }, {"has 3 lines", "has 2"}));
}

TEST(IndexedLines, GivesEveryLineOfALongFileHoweverItWasSaved) {
  scores::Lines expected;
  std::u16string wide;
  for (int number = 0; number < 5000; ++number) {
    const std::string& line =
        expected.emplace_back(std::string(number % 53, 'x') + std::to_string(number));
    wide.append(line.begin(), line.end()) += u'\n';
  }
  for (const std::string& bytes :
       {join(expected, "\n"), "\uFEFF" + join(expected, "\r\n") + "\r\n", utf16(wide, false)}) {
    const io::IndexedLines lines(file_with(bytes));
    ASSERT_EQ(lines.count().all, std::ssize(expected));
    for (Index number = 0; number < lines.count().all; ++number)
      ASSERT_EQ(lines.line(number), expected[number]);
  }
}

TEST(YouTokenToMe, EncodesAndDecodesAsItsMakersDo) {
  const tokenizer::Tokenizer tokenizer =
      tokenizer::Tokenizer::from_file(data_file("yttm/bpe.model"));
  const auto expected = golden("yttm/expected.json");
  EXPECT_EQ(expected["vocab_size"], tokenizer.size());
  const scores::Lines lines = io::read_lines(data_file("yttm/lines.txt"));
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
  EXPECT_EQ(t5.encode_with_special_tokens(text).back(), ids.sentinels[1]);
  EXPECT_EQ(t5.decode(t5.encode_with_special_tokens(text)), text);
  EXPECT_EQ(t5.encode_with_special_tokens("<extra_id_100>"), t5.encode("<extra_id_100>"));

  translation.add_translation_tokens();
  EXPECT_EQ(translation.special().pad, 200);
}

TEST(Scores, MatchSacreBleu) {
  const auto cases = golden("bleu.json")["cases"];
  ASSERT_EQ(cases.size(), 19);
  for (const auto& example : cases) {
    SCOPED_TRACE(example["name"]);
    const scores::Lines hypotheses = example["hypotheses"];
    ASSERT_EQ(example["bleu"].size(), 4);
    for (const auto& [name, expected] : example["bleu"].items()) {
      SCOPED_TRACE(name);
      const scores::BleuTokenizer tokenizer = scores::bleu_tokenizer_named(name);
      const scores::Bleu bleu = scores::corpus_bleu(hypotheses, example["references"], tokenizer);
      EXPECT_EQ(expected["counts"], bleu.matches);
      EXPECT_EQ(expected["totals"], bleu.totals);
      EXPECT_EQ(expected["hypothesis_length"], bleu.hypothesis_length);
      EXPECT_EQ(expected["reference_length"], bleu.reference_length);
      EXPECT_NEAR(bleu.score, expected["score"], 1e-9);
    }
    EXPECT_NEAR(scores::corpus_chrf(hypotheses, example["references"]).score, example["chrf"],
                1e-9);
    EXPECT_NEAR(scores::corpus_chrf(hypotheses, example["references"], 2).score,
                example["chrf_plus_plus"], 1e-9);
  }
}

}  // namespace
}  // namespace proa::testing
