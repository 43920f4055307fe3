// CSV as people and programs really save it.
#include <format/readers.hpp>

#include <tuple>

namespace penstock::csv_test {
namespace {

using namespace readers;
using testing::HasSubstr;

template <class T = double>
ByteFlow prices(format::CsvOptions options = {}) {
  return format::csv(std::move(options)) | flow::map([](const format::Record& row) {
           return Bytes{testing::PrintToString(row.number<T>("price"))};
         });
}

/// A file with a row for each of the `numbers`.
std::string price_list(char separator, const Texts& numbers) {
  std::string text = std::string{"name"} + separator + "price\n";
  for (const std::string& number : numbers) text += std::string{"nut"} + separator + '"' + number + "\"\n";
  return text;
}

using Csv = Records;

TEST_F(Csv, ANumberWithOneReadingNeedsNoOption) {
  for (const char separator : {',', ';', '\t'}) {
    EXPECT_EQ(
        read(price_list(separator, {"1,5", "+1.5E+00", "-0,125", "1234.567", "1.234,5", "1,234.5",
                                    "\u22121\u00A0234,5", "1'234.5", "1 200", ",5"}),
             prices()),
        (Texts{"1.5", "1.5", "-0.125", "1234.57", "1234.5", "1234.5", "-1234.5", "1234.5", "1200", "0.5"}));
    EXPECT_EQ(read(price_list(separator, {"+7", "1.200.300", "-1,200,300"}), prices<int>()),
              (Texts{"7", "1200300", "-1200300"}));
  }
}

TEST_F(Csv, MarksOutOfPlaceAreNoNumber) {
  for (const char* text : {"+-5", "--5", "+", "1,2,3", "12 34", "1,23.5", "1234,567.5", "0.123,5",
                           "1,200 300", "1.200,300,400", "(5)", "5-"}) {
    EXPECT_THAT(fault(price_list(';', {text}), prices()), HasSubstr("which is not a number")) << text;
  }
  EXPECT_THAT(fault(price_list(';', {"1.5"}), prices({.decimal_mark = ','})), HasSubstr("such as 1234,5"));
  EXPECT_THROW(format::csv({.decimal_mark = ' '}), std::invalid_argument);
}

TEST_F(Csv, ThreeDigitsAfterTheUnusualMarkAreAmbiguous) {
  EXPECT_EQ(fault(price_list(';', {"1.200"}), prices()),
            R"(line 2: price is "1.200", which is ambiguous: its mark may be before decimals or between )"
            "thousands (set decimal_mark to '.' or ',')");
  EXPECT_THAT(fault(price_list(',', {"1,200"}), prices()), HasSubstr("ambiguous"));
  EXPECT_THAT(fault(price_list('\t', {"1.200"}), prices<int>()), HasSubstr("ambiguous"));
  EXPECT_EQ(read(price_list(';', {"1,200"}), prices()), Texts{"1.2"});
  EXPECT_EQ(read(price_list('\t', {"1.200"}), prices()), Texts{"1.2"});
  EXPECT_EQ(read(price_list(';', {"1.200", "2,5"}), prices({.decimal_mark = ','})), (Texts{"1200", "2.5"}));
  EXPECT_EQ(read(price_list(';', {"1.200", "1,200"}), prices({.decimal_mark = '.'})), (Texts{"1.2", "1200"}));
}

TEST_F(Csv, TheOtherMarkMakesThemAmbiguousInEitherOrderButNotInAnotherRun) {
  const ByteFlow reader = prices({.columns = {"name", "price"}});
  EXPECT_THAT(fault("a\t2,5\nb\t1.200\n", reader), HasSubstr("ambiguous"));
  EXPECT_THAT(fault("a\t1.200\nb\t2,5\n", reader), HasSubstr("set decimal_mark"));
  EXPECT_EQ(read("b\t2,5\n", reader), Texts{"2.5"});
}

TEST_F(Csv, TheFirstRecordShowsWhichIsTheSeparator) {
  expect_however_saved("name, first;price\nDoe, Pat;12\n", csv(), {"name, first=Doe, Pat|price=12|"});
  expect_however_saved("a, b; c\t\"d\"\nx\t\"1,\"\"\"\n", csv(), {"a, b; c=x|d=1,\"|"});
  expect_however_saved("a;b,c\n1,2\n3;,4\n", csv(), {"a;b=1|c=2|", "a;b=3;|c=4|"});
  EXPECT_EQ(read("name,\tprice\nnut,\t3\n", prices()), Texts{"3"});
  EXPECT_THAT(fault("price\n1\n1,5\n", prices()), HasSubstr("decimal commas, set separator"));
  EXPECT_EQ(read("1,5;2,5\n", csv({.columns = {"a", "b"}})), Texts{"a=1,5|b=2,5|"});
  EXPECT_EQ(read("Title\n1;2\n", csv({.skip_bad = Tally{}, .columns = {"a", "b"}})), Texts{"a=1|b=2|"});
  EXPECT_THAT(fault("price,a;b\n1,2;3\n", prices()),
              HasSubstr(R"(if its separator is not ";", set separator)"));
  EXPECT_THAT(fault("a,b;c\nx,\"y;1\nz\";2\n", csv()), HasSubstr("set separator"));
}

TEST_F(Csv, ATitleIsPassedOverOrNamedAsTheCause) {
  for (const std::string title : {"Stock;\n;\n", "Stock;\n", "Stock\n\n", "\"Stock, \"\"May\"\"\"\n\n"}) {
    for (const std::size_t chunk : {1, 1000}) {
      EXPECT_EQ(read(title + "name;price\nnut;3\n", prices(), chunk), Texts{"3"}) << title;
    }
  }
  for (const std::string title :
       {"Stock\n", "Stock, May 2024\n", "\"Stock\" list\n", "# a\n# b\n", "Part,\nBy,Pat\n"}) {
    EXPECT_THAT(fault(title + "name,price\nnut,3\n", prices()), HasSubstr("skip_lines")) << title;
  }
  EXPECT_EQ(read("price,\n3,4\n", prices()), Texts{"3"});
}

TEST_F(Csv, SkippedLinesMayHoldAnything) {
  EXPECT_EQ(read("\"Stock\n12\" K\xF6ln\nname,price\n\"a\nb\",3\n", prices({.skip_lines = 2})), Texts{"3"});
}

TEST_F(Csv, AHeaderThatComesAgainNamesTheRowsAfterIt) {
  expect_however_saved("a,b\n1,2\n" + mark + "\"B\",\"a\"\n3,4\na,b\nb,b\n", csv(),
                       {"a=1|b=2|", "B=3|a=4|", "a=b|b=b|"});
  const std::string whole = "sep=;\nStock;\nname;price\nnut;3\n";
  EXPECT_EQ(read(whole + whole, prices()), (Texts{"3", "3"}));
  EXPECT_EQ(read("a\n1\na\nA\n\"a\"\n", csv({.header_repeats = true})), (Texts{"a=1|", "a=A|", "a=a|"}));
  EXPECT_EQ(read("b,a\n1,2\n", csv({.columns = {"a", "b"}})), Texts{"b=1|a=2|"});
  EXPECT_EQ(read("0,1\n1,0\n", csv()), Texts{"0=1|1=0|"});
  EXPECT_EQ(read("a,b\nb,a\n", csv({.header_repeats = false})), Texts{"a=b|b=a|"});
  EXPECT_EQ(read("a,b\n" + std::string(9, '\0') + "1,2\n", csv()), Texts{"a=1|b=2|"});
}

TEST_F(Csv, InOneColumnARowLikeTheHeaderIsData) {
  EXPECT_EQ(read("word\nword\nworld\nword\n", csv()), (Texts{"word=word|", "word=world|", "word=word|"}));
  EXPECT_EQ(read("word\n", csv({.columns = {"word"}})), Texts{"word=word|"});
}

TEST_F(Csv, QuotesAmongTabsMayBeText) {
  expect_however_saved("a\tb\n\"Big\" nut\t\"x\"\"\"\n", csv(), {"a=\"Big\" nut|b=x\"|"});
  EXPECT_EQ(read("a\tb\n\"x\ny\"\t\"1\t2\"\n", csv()), Texts{"a=x\ny|b=1\t2|"});

  const std::string head = "name\tprice\n\"A\t1\nB\t2\n";
  for (const std::string& text : {head + "12\"\t3\n", head + "\"C\t3\n", head}) {
    EXPECT_THAT(fault(text, prices({.skip_bad = Tally{}})), HasSubstr("set quotes = false")) << text;
  }
  EXPECT_EQ(read(head + "12\"\t3\n", prices({.quotes = false})), (Texts{"1", "2", "3"}));
  EXPECT_EQ(read(head + "12\"\t3\n", prices({.quotes = true})), Texts{"3"});
}

TEST_F(Csv, NumbersTuplesAndTimesAreWritten) {
  using namespace std::chrono;
  const sys_days day = 2024y / May / 31;
  const auto write = [&](auto row, std::size_t width, format::CsvWriteOptions options = {}) {
    return outcome(rt, source::single(row) | format::to_csv(Texts(width, "c"), options)).back();
  };
  EXPECT_EQ(write(std::tuple{-7, 0.1, 1e21, true, 'x', std::uint8_t{9}, "a,b", std::optional<int>{},
                             std::optional{2}},
                  9),
            "-7,0.1,1e+21,true,x,9,\"a,b\",,2\n");
  EXPECT_EQ(
      write(std::tuple{day, 2024y / May / 1, day + 10h, day + 10s + 250ms, sys_time<nanoseconds>{-1ns}}, 5),
      "2024-05-31,2024-05-01,2024-05-31T10:00:00Z,2024-05-31T00:00:10.250Z,1969-12-31T23:59:59.999999999Z\n");
  EXPECT_EQ(write(std::vector{1.125, 2.0}, 2, {.separator = ';'}), "1,125;2\n");
  EXPECT_EQ(write(std::pair{1.5, 2}, 2, {.decimal_mark = ','}), "\"1,5\",2\n");
  EXPECT_EQ(write(42, 1), "42\n");
  EXPECT_THAT(write(sys_seconds::max(), 1), HasSubstr("years 0 to 9999"));
}

TEST_F(Csv, TextThatIsWrittenStaysText) {
  const Texts fields{"=A1", "+1+1", "@x", "'=A1", "-1,5", "-", "'tis", "a"};
  const Source<Bytes> text = source::from(fields) | format::to_csv({"a"});
  EXPECT_EQ(joined(outcome(rt, text)),
            "a\n\"'=A1\"\n\"'+1+1\"\n\"'@x\"\n\"''=A1\"\n\"-1,5\"\n-\n'tis\n\"a\"\n");
  const auto first = flow::map([](const format::Record& row) { return Bytes::copy_of(row.at(0)); });
  EXPECT_EQ(outcome(rt, text | format::csv() | first), fields);
  EXPECT_EQ(outcome(rt, source::from(fields) | format::to_csv({"a"}, {.guard_formulas = false})).at(1),
            "=A1\n");
}

}  // namespace
}  // namespace penstock::csv_test
