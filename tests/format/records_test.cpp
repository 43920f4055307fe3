#include <format/readers.hpp>
#include <support/shared_data.hpp>

#include <map>

namespace penstock::records_test {
namespace {

using namespace readers;

TEST_F(Records, W3cFindsFieldsByNameAsTheyChange) {
  expect_however_saved(
      "#Version: 1.0\n#Fields: date time uri\n1970-01-02 00:00:01.5 /a\n"
      "#Fields: uri x time date\n\"/b c\" - 00:01 1970-01-01\n\"/q x\" 00:00:00 1970-01-01\n"
      "#Date: 1970-01-01 23:59:00\n#Fields: time\turi\n23:59:59\t/d e\n00:00:01\t/f\n",
      w3c(), {"86401500 /a", "60000 /b c", "0 \"/q", "86399000 /d e", "86401000 /f"});
}

TEST_F(Records, W3cReadsTheDateAndTheStringsOfItsDraft) {
  expect_however_saved(
      "#Version: 1.0\n#Date: 12-Jan-1996 00:00:00\n#Fields: time note uri\n00:34:23 - /a\n"
      "12:21:16 \"\"\"\" \"say \"\"hi\"\" \"\"\"\"\"\n",
      w3c(), {"821406863000 /a", R"(821449276000 say "hi" "")"});
}

TEST_F(Records, ApacheReadsTheCombinedAndTheCommonFormat) {
  expect_however_saved(
      "::1 - a b [02/Jan/1970:01:00:00 +0130] \"GET /x y HTTP/1.1\" 200 5 \"r\\\\\" \"u \\\"v\\\"\" 0.1\n"
      "h - - [01/Jan/1970:00:00:01 -0100] \"-\" 408 -\n",
      apache(), {R"(84600000|200|5|::1|a b|GET|/x y|HTTP/1.1|r\\|u \"v\")", "3601000|408|0|h|-|||||"});
}

TEST_F(Records, ApacheTimesFollowTheClockTheZoneAndTheDay) {
  std::string log;
  for (const char* time : {"01/Jan/1970:02:00:00 +0200", "01/Jan/1970:02:00:01 +0200",
                           "01/Jan/1970:02:00:01 +0100", "02/Jan/1970:02:00:01 +0100"}) {
    log.append("h - - [").append(time).append("] \"\" 200 1\n");
  }
  Texts times = read(log, apache());
  for (std::string& time : times) time.resize(time.find('|'));
  EXPECT_EQ(times, (Texts{"0", "1000", "3601000", "90001000"}));
}

TEST_F(Records, JsonLinesReadsAValueALine) {
  expect_however_saved("{\"a\":1}\n {\"b\":0,\"a\":2}\n", json(), {"1", "2"});
}

TEST_F(Records, CsvReadsQuotesAndFindsTheSeparator) {
  for (const char separator : {',', ';', '\t'}) {
    std::string text = "a ~\"b\"\n\"x,;\"\"y\"~\n5\" nail~2\n";
    std::ranges::replace(text, '~', separator);
    expect_however_saved(text, csv(), {"a=x,;\"y|b=|", "a=5\" nail|b=2|"});
  }
  EXPECT_EQ(read("sep=;\ra,b;c\r1,5;2\r", csv()), Texts{"a,b=1,5|c=2|"});
  EXPECT_EQ(read("a\nx;y\n\"\"\n", csv()), (Texts{"a=x;y|", "a=|"}));
  EXPECT_EQ(read("1:2,3\n", csv({.separator = ':', .columns = {"a", "b"}})), Texts{"a=1|b=2,3|"});
}

TEST_F(Records, CsvPassesOverWhatASpreadsheetAdds) {
  expect_however_saved(",,\nsep=|\n|\na|b\n1|2\n | \n||\n3| \"4|\"\n", csv(), {"a=1|b=2|", "a=3|b=4||"});
  EXPECT_EQ(read("\"Sales\", by town\n\na;b\n1;2\n", csv({.skip_lines = 1})), Texts{"a=1|b=2|"});
  EXPECT_EQ(read(",\na,b\n,\n\n", csv({.keep_empty_rows = true})), Texts{"a=|b=|"});
}

TEST_F(Records, CsvDoubtsAHeaderOfOneName) {
  const ByteFlow column =
      format::csv() | flow::map([](const format::Record& row) { return Bytes::copy_of(row["a"]); });
  EXPECT_EQ(fault("Sales,\n2024,b\n", column),
            R"(line 2: there is no field "a"; there are "Sales", "" (if line 1 is a title, set skip_lines))");
  EXPECT_EQ(read("\nSales\na,b\n", column),
            Texts{"fails: line 3: the record has 2 fields, but its header names 1 (if line 2 is a title, set "
                  "skip_lines; if it has another separator, set separator)"});
}

TEST_F(Records, ALogMayNameItsVirtualHostOrFollowPadding) {
  const std::string line = "::1 - bo [01/Jan/1970:00:00:01 +0000] \"-\" 408 -\n";
  EXPECT_EQ(read("example.org:443 " + line + std::string(9, '\0') + line, apache()),
            Texts(2, "1000|408|0|::1|bo|||||"));
}

TEST_F(Records, AW3cLogWithoutDatesGoesOnThroughAQuietDay) {
  EXPECT_EQ(read("#Date: 1970-01-01 03:00:00\n#Fields: Time uri\n01:00 a\n21:00 b\n18:59 c\n", w3c()),
            (Texts{"3600000 a", "75600000 b", "154740000 c"}));
}

TEST_F(Records, EachLimitAdmitsItsLastValueAndNoMore) {
  const auto fails = [&](const std::string& text, const ByteFlow& parse) {
    return read(text, parse, 5).at(0).starts_with("fails: ");
  };
  const auto dated = [](const std::string& date) { return "#Fields: date uri\n" + date + " /"; };
  const auto zoned = [](const std::string& zone) {
    return "h - - [02/Jan/1970:00:00:00 " + zone + "] \"\" 200 1";
  };
  const auto nested = [](std::size_t depth) {
    return R"({"a":1,"b":)" + std::string(depth - 1, '[') + '0' + std::string(depth - 1, ']') + '}';
  };
  const std::string last_day = "#Date: 2200-12-31 23:00:00\n#Fields: time uri\n";
  const std::vector<std::tuple<ByteFlow, std::string, std::string>> cases{
      {w3c(), dated("1970-01-01"), dated("1969-12-31")},
      {w3c(), dated("2200-12-31"), dated("2201-01-01")},
      {w3c(), last_day + "23:59:59 /", last_day + "00:00:00 /"},
      {apache(), zoned("+0000"), "h - - [02/anF/1970:00:00:00 +0000] \"\" 200 1"},
      {apache(), zoned("+2359"), zoned("+2400")},
      {json(), nested(1023), nested(1024)},
      {json(), R"({"a":9223372036854775807})", R"({"a":9223372036854775808})"},
      {json({.max_length = 7}), "{\"a\":1}\r\n", "{\"a\":12}\n"},
      {csv({.max_length = 6}), "a\n\"1\"\"2\"\r\n", "a\n\"1\"\"23\"\n"},
      {csv({.max_length = 6}), "a\n123456", "a\n1234567"}};
  for (const auto& [parse, within, beyond] : cases) {
    EXPECT_FALSE(fails(within, parse)) << within;
    EXPECT_TRUE(fails(beyond, parse)) << beyond;
  }
  EXPECT_EQ(read("a\n1\n", csv({.max_length = SIZE_MAX})), Texts{"a=1|"});
  EXPECT_THROW(format::csv({.max_length = 0}), std::invalid_argument);
}

TEST_F(Records, ABadOneFailsWithItsFileLineAndCause) {
  const std::string head = "h - - [01/Jan/2024:00:00:00 +0000] ";
  const std::vector<std::tuple<ByteFlow, std::string, std::string>> cases{
      {w3c(), "\nx y\n", "f:2: a record comes before any #Fields line (is this a W3C log?)"},
      {w3c(), "#Fields: date uri\nx\n", "f:2: the record has 1 field, but its header names 2"},
      {w3c(), "#Fields: date\n2023-02-29\n",
       "f:2: the date \"2023-02-29\" is not one such as 2024-05-31, from 1970 to 2200"},
      {w3c(), "#Fields: time\n24:00\n", "f:2: the time \"24:00\" is not one such as 23:59:00"},
      {w3c(), "#Fields: date\n2024-02-29\n", R"(f:2: there is no field "uri"; there are "date")"},
      {w3c(), "\xFF\xFE#\n",
       "f: line 1 starts with the byte-order mark of UTF-16 (put format::decode(\"UTF-16\") before the "
       "reader)"},
      {apache(), head + "\"GET /", R"(f:1: expected the "request" of an access log, but found ""GET /")"},
      {apache(), head + "\"-\" 200",
       "f:1: expected the size of an access log, but found the end of the line"},
      {apache(), head + "\"-\" OK 1", "f:1: the status \"OK\" is not three digits"},
      {apache(), "h - - [] \"-\" 200 1",
       "f:1: the time \"\" is not one such as 31/May/2024:23:59:00 +0200, from 1970 to 2200"},
      {json(), "01", "f:1: \"01\" has a number that is malformed, or too large"},
      {json(), "{\"a\":1.5}", "f:1: a is \"1.5\", which is not a whole number in range, in digits alone"},
      {json(), R"({"a":"1"})",
       R"(f:1: a is "1", which is a string, and not a whole number in range, in digits alone)"},
      {json(), "// a",
       R"(f:1: "// a" is a comment or a code fence, which JSON Lines does not allow (remove it))"},
      {json(), "[\n{}]", "f:1: \"[\" starts a value of several lines (use framing::json_objects)"},
      {json(), "\n{}", "f:2: there is no field \"a\""},
      {csv(), "a,b\r\n\"1\r\n\",2\r\n3\r\n", "f:4: the record has 1 field, but its header names 2"},
      {csv(), "a\n\"1\n2\n", "f:2: a quote is never closed"},
      {csv(), "a\n\"1\"2\n", R"(f:2: text follows a closing quote (write a quote inside a field as ""))"},
      {csv(), "a,a\n1,2\n", "f:2: two columns are named \"a\""},
      {csv({.max_length = 3}), "abc\nabcd\n",
       "line 2: the record is longer than 3 bytes (is a quote left open? if not, raise max_length)"}};
  for (const auto& [parse, text, message] : cases) {
    EXPECT_EQ(fault(text, parse), message);
  }
}

TEST_F(Records, ABadOneIsSkippedAndCountedOnRequest) {
  const Tally bad;
  EXPECT_EQ(read("a,b\n1\n2,3\n", csv({.name = "f", .skip_bad = bad})), Texts{"a=2|b=3|"});
  EXPECT_EQ(read("{\"a\":1}{}\n{\"a\":2}\n{\"a", json({.skip_bad = bad})), Texts{"2"});
  EXPECT_EQ(bad.count(), 3U);
  EXPECT_EQ(bad.first(), "f:2: the record has 1 field, but its header names 2");
}

TEST_F(Records, ANumberMustBeWholeAndFit) {
  const format::Record row = collect(chunks({"a;b;c;d;e\n 12 ;1,5x;300;NaN;-inf"}) | format::csv()).at(0);
  EXPECT_EQ(row.number<int>("a"), 12);
  for (const char* name : {"b", "d", "e"}) EXPECT_THROW((void)row.number<double>(name), BadRecord);
  EXPECT_THROW((void)row.number<std::uint8_t>("c"), BadRecord);
}

TEST_F(Records, NamesNeedTheirCaseOnlyWhereItTellsThemApart) {
  const auto rows = collect(chunks({"ID,ab,AB\n x ,1,2\n, ,\n"}) | format::csv({.keep_empty_rows = true}));
  EXPECT_EQ(rows.at(0).trimmed("id"), "x");
  EXPECT_EQ(rows.at(0)["AB"], "2");
  EXPECT_THROW((void)rows.at(0)["Ab"], BadRecord);
  EXPECT_FALSE(rows.at(0).blank());
  EXPECT_TRUE(rows.at(1).blank());
}

TEST_F(Records, JsonValuesOutliveTheStream) {
  const auto lines = collect(chunks({R"({"a":[true,null,1.5,18446744073709551615,"\u00e9"]})", "\n7\n8"}) |
                             format::json_lines());
  const auto a = lines.at(0)["a"].elements();
  EXPECT_TRUE(a.at(0).boolean() && a.at(1).is_null());
  EXPECT_EQ(a.at(2).number(), 1.5);
  EXPECT_EQ(a.at(3).unsigned_integer(), ~std::uint64_t{0});
  EXPECT_EQ(a.at(4).text(), "\xC3\xA9");
  EXPECT_EQ(lines.at(1).dump(), "7");
}

TEST_F(Records, JsonNamesANumberThatIsNotFinite) {
  for (const std::string word : {"NaN", "-Infinity", "nan"}) {
    EXPECT_THAT(fault(R"({"b":"\" inf ","a":)" + word + "}", json()),
                testing::EndsWith(" has " + word + ", which JSON does not allow (write null in its place)"));
  }
}

TEST_F(Records, AHugeJsonIntegerFailsOnlyWhenItIsRead) {
  const std::string text = R"({"a":1,"id":18446744073709551616,"b":["x\\",-9223372036854775809,"7"]})";
  const auto lines = collect(chunks({text, "\n\"\\u00001\""}) | format::json_lines());
  EXPECT_EQ(lines.at(0)["a"].integer(), 1);
  EXPECT_EQ(lines.at(0).dump(), text);
  EXPECT_EQ(lines.at(0)["id"].number(), 0x1p64);
  EXPECT_THROW((void)lines.at(0)["id"].unsigned_integer(), BadRecord);
  EXPECT_THROW((void)lines.at(0)["id"].text(), BadRecord);
  EXPECT_EQ(lines.at(0)["b"].elements().at(2).text(), "7");
  EXPECT_EQ(lines.at(1).text().size(), 2U);
  EXPECT_EQ(fault(R"({"a":18446744073709551616})", json()),
            R"(f:1: a is "18446744073709551616", which is not a whole number in range, in digits alone)");
  EXPECT_NE(fault(R"({"a":1,18446744073709551616:2,"b":18446744073709551616})", json()), "no failure");
}

TEST_F(Records, RecordsAndJsonValuesGiveIsoTimes) {
  const auto of_csv = [](std::optional<std::chrono::minutes> offset) -> ByteFlow {
    return format::csv({.separator = ';'}) |
           flow::map([=](const format::Record& row) { return Bytes{shown(row.time("t", offset))}; });
  };
  const ByteFlow of_json =
      format::json_lines() | flow::map([](const format::Json& line) { return Bytes{shown(line.time())}; });
  for (const auto& [text, milliseconds] :
       std::map<std::string, std::string>{{"2024-05-31T23:59:00Z", "1717199940000"},
                                          {" 2024-05-31 23:59:00.25 UTC ", "1717199940250"},
                                          {"2024-06-01T05:29:00,1234567891+05:30", "1717199940123"},
                                          {"2024-05-31 19:59 -0400", "1717199940000"},
                                          {"20240601T015900+02", "1717199940000"},
                                          {"1969-12-31", "-86400000"}}) {
    EXPECT_EQ(read("t\n" + text, of_csv({})), Texts{milliseconds});
    EXPECT_EQ(read('"' + text + '"', of_json), Texts{milliseconds});
  }
  for (const std::string text : {"01/02/2024", "2023-02-29", "2024-0531", "2024-05-31T24:00Z", "1699-12-31",
                                 "2024-05-31T10:00.5Z", "2024-05-31T10:00+02:", "2024-05-31T10:00 CET"}) {
    EXPECT_THAT(fault("t\n" + text, of_csv(0h)), testing::HasSubstr("not an ISO 8601 time")) << text;
  }
  EXPECT_EQ(read("t\n1970-01-01 02:00\n1970-01-01T02:00Z", of_csv(2h)), (Texts{"0", "7200000"}));
  EXPECT_EQ(
      fault("t\n1970-01-01 02:00", of_csv({})),
      R"(line 2: t is "1970-01-01 02:00", which names no time zone (give time() its offset from UTC, such as 0h))");
}

TEST_F(Records, CsvThatIsWrittenReadsBack) {
  const auto write = [](const std::vector<Texts>& rows, const Texts& columns) {
    return Source<Bytes>{source::from(rows) | format::to_csv(columns)};
  };
  const Source<Bytes> text = write({{"\"q\"", "x\r\ny"}, {"", "1,2"}}, {"a;", "b"});
  EXPECT_EQ(outcome(rt, text), (Texts{"\"a;\",b\n", "\"\"\"q\"\"\",\"x\r\ny\"\n", ",\"1,2\"\n"}));
  EXPECT_EQ(outcome(rt, text | csv()), (Texts{"a;=\"q\"|b=x\r\ny|", "a;=|b=1,2|"}));
  EXPECT_EQ(outcome(rt, write({{""}}, {"a"}) | csv()), Texts{"a=|"});
  EXPECT_EQ(outcome(rt, write({{" ", ""}}, {"a", "b"}) | csv()), Texts{"a= |b=|"});
  EXPECT_EQ(outcome(rt, write({{"1"}}, {"sep=x"}) | csv()), Texts{"sep=x=1|"});
  EXPECT_EQ(outcome(rt, write({{"1"}}, {mark}) | csv()), Texts{mark + "=1|"});
  EXPECT_EQ(outcome(rt, write({}, {"a"})), Texts{"a\n"});
  EXPECT_EQ(outcome(rt, write({{}}, {"a"})).back(),
            "fails: format::to_csv has 1 column, but was given a row of 0");
}

TEST_F(Records, TheHeaderThatIsWrittenIsAHeadingAcrossABoundary) {
  const Flow<Texts, Bytes> write = format::to_csv({"a"}) | flow::boundary();
  const auto lines = collect(source::single(Texts{"a"}) | write);
  EXPECT_TRUE(lines.at(0).is_heading());
  EXPECT_FALSE(lines.at(1).is_heading());
}

TEST_F(Records, ARealIisLogChangesItsColumns) {
  SKIP_WITHOUT_SHARED_DATA();
  std::map<int, int> statuses;
  std::map<std::size_t, int> widths;
  for (const auto& entry : collect(chunks({shared_file("w3c/u_ex130609.log")}) | format::w3c())) {
    ++statuses[entry.number<int>("sc-status")];
    ++widths[entry.columns().size()];
  }
  EXPECT_EQ(statuses, (std::map<int, int>{{200, 5}, {304, 10}, {404, 2}}));
  EXPECT_EQ(widths, (std::map<std::size_t, int>{{15, 6}, {22, 11}}));
}

TEST_F(Records, CsvSpectrumAtEveryChunkSize) {
  SKIP_WITHOUT_SHARED_DATA();
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator{shared_data / "csv-spectrum/csvs"}) {
    const std::string name = entry.path().stem();
    const Bytes rows{shared_file("csv-spectrum/json/" + name + ".json")};
    Texts expected;
    for (const auto& row : format::JsonParser{}(rows, {}).value().elements()) {
      std::string& text = expected.emplace_back();
      for (const auto column : row.names()) text.append(column).append("=").append(row[column].text()) += '|';
    }
    const std::string text = shared_file("csv-spectrum/csvs/" + name + ".csv");
    for (const std::string& saved : {text, mark + text}) {
      for (std::size_t chunk = 1; chunk <= saved.size(); ++chunk)
        EXPECT_EQ(read(saved, csv(), chunk), expected) << name;
    }
    ++files;
  }
  EXPECT_EQ(files, 11);
}

}  // namespace
}  // namespace penstock::records_test
