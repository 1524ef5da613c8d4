#include "io/records/tab_separated.hpp"

#include "support/file_with.hpp"

namespace proa::testing {
namespace {

using Fields = std::vector<std::string>;

std::vector<Fields> fields_of(const std::string& text, io::Quotes quotes = io::Quotes::automatic) {
  std::vector<Fields> table;
  for (const io::TableRow& row : io::read_tab_separated(file_with(text), quotes, "quotes"))
    table.push_back(row.fields);
  return table;
}

TEST(TabSeparated, OneStrayQuoteMakesAllQuotesText) {
  EXPECT_EQ(fields_of("\"a\tb\n\"c\"\td\"\n"),
            (std::vector<Fields>{{"\"a", "b"}, {"\"c\"", "d\""}}));
}

TEST(TabSeparated, ABareCommaMakesThemTextUnlessOneIsDoubled) {
  EXPECT_EQ(fields_of("\"a\"\tb, c\n"), (std::vector<Fields>{{"\"a\"", "b, c"}}));
  EXPECT_EQ(fields_of("\"a \"\"b\"\"\"\t b, c \n"), (std::vector<Fields>{{"a \"b\"", " b, c "}}));
  EXPECT_EQ(fields_of("\"a\"\tb\t\n"), (std::vector<Fields>{{"a", "b", ""}}));
}

TEST(TabSeparated, TheSettingOverridesThatTest) {
  EXPECT_EQ(fields_of("\"a\"\tb\n", io::Quotes::text), (std::vector<Fields>{{"\"a\"", "b"}}));
  const std::vector<io::TableRow> rows = io::read_tab_separated(
      file_with("\"a\tb\r\n\r\nc\"\td, e\r\n\r\n\t\r\nf\tg"), io::Quotes::spreadsheet, "quotes");
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].fields, (Fields{"a\tb\n\nc", "d, e"}));
  EXPECT_EQ(rows[1].fields, (Fields{"f", "g"}));
  EXPECT_EQ(rows[1].line, 6);
}

TEST(TabSeparated, NamesTheLineOfAQuoteThatNoSpreadsheetWrote) {
  EXPECT_TRUE(refuses([] { fields_of("a\tb\nc \"d\"\te\n", io::Quotes::spreadsheet); },
                      {"lines.txt:2", "quotes=text"}));
  EXPECT_TRUE(refuses([] { fields_of("a\tb\n\"c\td\ne\tf\n", io::Quotes::spreadsheet); },
                      {"lines.txt:2", "never closed"}));
}

}  // namespace
}  // namespace proa::testing
