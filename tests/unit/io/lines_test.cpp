#include <zlib.h>

#include "base/files.hpp"
#include "base/mapped_file.hpp"
#include "base/words.hpp"
#include "data/pairs/pair_reader.hpp"
#include "io/line_reader.hpp"
#include "support/file_with.hpp"

namespace proa::testing {
namespace {

using namespace std::string_literals;
using Lines = std::vector<std::string>;

std::string utf16(const std::u16string& text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : u"\uFEFF" + text)
    for (const int shift : {big_endian ? 8 : 0, big_endian ? 0 : 8})
      bytes += static_cast<char>(unit >> shift);
  return bytes;
}

std::string utf32(const std::u32string& text) {
  const std::u32string marked = U"\uFEFF" + text;
  return {reinterpret_cast<const char*>(marked.data()), 4 * marked.size()};
}

TEST(LineReader, ReadsTextHoweverItWasSaved) {
  const Lines expected{"größer", "", "a\rb\u2028c\0d"s, "𝄞"};
  const std::u16string wide = u"größer\r\n\r\na\rb\u2028c\0d\r\n𝄞"s;
  for (const std::string& bytes :
       {"größer\n\na\rb\u2028c\0d\n𝄞\n"s, "\uFEFFgrößer\r\n\r\na\rb\u2028c\0d\r\n𝄞"s,
        utf16(wide, false), utf16(wide, true), utf32(U"größer\n\na\rb\u2028c\0d\n𝄞"s)})
    EXPECT_EQ(io::read_lines(file_with(bytes)), expected);
  EXPECT_TRUE(io::read_lines(file_with("")).empty());
  EXPECT_TRUE(io::read_lines(file_with(utf16(u"", false))).empty());
  // These are also the marks of UTF-7 and of bzip2.
  for (const std::string line : {"+/v8 starts this line", "BZh starts this line"})
    EXPECT_EQ(io::read_lines(file_with(line)), Lines{line});
}

TEST(LineReader, JoinsASurrogatePairAcrossBlocks) {
  std::u16string wide;
  std::string narrow;
  for (int i = 0; i < 40000; ++i) {
    wide += u"𝄞";
    narrow += "𝄞";
  }
  EXPECT_TRUE(io::read_lines(file_with(utf16(wide, false))) == Lines{narrow});
}

TEST(LineReader, ReadsGzipOfSeveralMembersAndRefusesATruncatedOne) {
  const std::string path = scratch_file("members.gz");
  for (const char* line : {"one\n", "two\n"}) {
    gzFile file = gzopen(path.c_str(), "ab");
    gzputs(file, line);
    gzclose(file);
  }
  EXPECT_EQ(io::read_lines(path), (Lines{"one", "two"}));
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
  EXPECT_TRUE(refuses([] { io::read_lines(file_with(utf16(u"ab", false) + "c")); }, {"middle"}));
  EXPECT_TRUE(refuses([] { io::read_lines(scratch_file("")); }, {"folder"}));
}

TEST(AlignedFiles, StaysAlignedAndForgivesOnlyBlankLinesAtTheEnd) {
  const auto open = [](const std::string& source, const std::string& target) {
    return data::read_text_pairs({.paths = {file_with(source, "a"), file_with(target, "b")}});
  };
  Lines lines;
  for (const data::TextPair& pair : open("\uFEFFa\rb\r\n\r\nc\u2028\0d\r\n\r\n \r\n"s, "x\ny\nz"))
    lines.push_back(pair.source + pair.targets.front());
  EXPECT_EQ(lines, (Lines{"a\rbx", "y", "c\u2028\0dz"s}));
  EXPECT_TRUE(refuses([&] { open("a\n\nb\n", "x\ny\n"); }, {"has 3 lines", "has 2"}));
  EXPECT_EQ(open("\n\na\n\nb\n\n", "\n\nx\n\ny\n\n").size(), 5);
}

TEST(LineReader, GivesEveryLineOfALongFileHoweverItWasSaved) {
  Lines expected;
  std::u16string wide;
  for (int number = 0; number < 5000; ++number) {
    const std::string& line =
        expected.emplace_back(std::string(number % 53, 'x') + std::to_string(number));
    wide.append(line.begin(), line.end()) += u'\n';
  }
  for (const std::string& bytes :
       {join(expected, "\n"), "\uFEFF" + join(expected, "\r\n") + "\r\n", utf16(wide, false)}) {
    ASSERT_EQ(io::read_lines(file_with(bytes)), expected);
  }
}

}  // namespace
}  // namespace proa::testing
