#include <format/readers.hpp>

namespace penstock::access_log_test {
namespace {

using namespace readers;
using format::ApacheEntry;
using format::LogFormat;
using testing::HasSubstr;

const std::string stamp = "[01/Jan/1970:00:00:01 +0000]";
const std::string common = ' ' + stamp + R"( "GET /a HTTP/1.1" 200 5)";
const std::string combined = common + R"( "-" "curl")";
const LogFormat apache_combined{R"(%h %l %u %t \"%r\" %>s %O \"%{Referer}i\" \"%{User-Agent}i\")"};

ApacheEntry entry_of(const std::string& line, format::ApacheParser parser = {}) {
  return parser(Bytes{line}, {}).value();
}
ApacheEntry entry_of(const std::string& line, const LogFormat& layout) {
  return entry_of(line, format::ApacheParser{layout});
}

using AccessLog = Records;

TEST_F(AccessLog, AUserMayHaveAnyName) {
  for (const std::string user :
       {"", "a b", "- x", " x ", "a [b", "x] ", "10.0.0.1 - -", R"(x] \"GET)", stamp.c_str()}) {
    const std::string line = "203.0.113.7 - " + user + combined;
    for (const ApacheEntry& entry : {entry_of(line), entry_of(line, apache_combined)}) {
      EXPECT_EQ(entry.client, "203.0.113.7");
      EXPECT_EQ(entry.user, user);
      EXPECT_EQ(entry.agent, "curl");
    }
  }
  EXPECT_EQ(entry_of("::1 - \"\"" + combined).user, "");
  EXPECT_EQ(entry_of("::1 - \"\"" + combined, apache_combined).user, "");
  EXPECT_EQ(entry_of(R"(a [b [1717199940.250] "-")", LogFormat{R"(%u [%{sec}t.%{msec_frac}t] "%r")"}).user,
            "a [b");
  EXPECT_EQ(entry_of(R"("""" 200)", LogFormat{R"("%u" %s)"}).status, 200);
}

TEST_F(AccessLog, AVirtualHostOrAForwardedListIsNotTheClient) {
  for (const auto& [head, host, client, forwarded] : std::vector<std::array<std::string, 4>>{
           {"example.com 203.0.113.7 - -", "example.com", "203.0.113.7", ""},
           {"_ 2001:db8::1 - a b", "_", "2001:db8::1", ""},
           {"example.com pc.example.net - -", "example.com", "pc.example.net", ""},
           {"10.0.0.1:80 pc - -", "10.0.0.1:80", "pc", ""},
           {"203.0.113.7, 10.0.0.1, ::1 - -", "", "203.0.113.7", "203.0.113.7, 10.0.0.1, ::1"},
           {"example.com 203.0.113.7,10.0.0.1 - -", "example.com", "203.0.113.7", "203.0.113.7,10.0.0.1"},
           {"203.0.113.7:50000 - a b", "", "203.0.113.7:50000", ""},
           {"pc.example.net pat pat", "", "pc.example.net", ""},
           {"unix: - -", "", "unix:", ""}}) {
    const ApacheEntry entry = entry_of(head + combined);
    EXPECT_EQ(entry.host, host) << head;
    EXPECT_EQ(entry.client, client) << head;
    EXPECT_EQ(entry.forwarded, forwarded) << head;
  }
}

TEST_F(AccessLog, AnyOtherExtraWordIsAnError) {
  for (const std::string before : {"web-1  | ", "May 17 10:05:03 web1 nginx: ", "10.0.0.1 ", "- ", "web-1 - ",
                                   "1234 ", "a.log:", "12:", "a b ", "[web] ", "\x1B[32m", "10:05:03 "}) {
    EXPECT_THROW(entry_of(before + "203.0.113.7 - -" + combined), BadRecord) << before;
  }
  const std::string head = "203.0.113.7 - -";
  for (const std::string& line :
       {"example.com 203.0.113.7 -" + combined, "203.0.113.7 -" + combined, head + common + " 1234",
        head + common + R"( 1234 "-" "curl")", head + combined + head + combined,
        head + combined + '\r' + head + combined}) {
    EXPECT_THROW(entry_of(line), BadRecord) << line;
  }
  EXPECT_EQ(fault("x h - -" + combined, apache()),
            R"(f:1: "x h - -" has more than the combined format has before the time (for another layout, )"
            "give format::apache the server's LogFormat)");
}

TEST_F(AccessLog, ATimeMayBeIsoOrHaveDecimals) {
  const auto time_of = [](const std::string& text) {
    return shown(entry_of("h - - [" + text + "] \"\" 200 1").time);
  };
  for (const char* text : {"01/Jun/2024:01:59:00.250 +0200", "2024-06-01T01:59:00.25+02:00", "1717199940.250",
                           "1717199940250", "1717199940250000"}) {
    EXPECT_EQ(time_of(text), "1717199940250") << text;
  }
  for (const char* text :
       {"2024-06-01T01:59:00", "2024-06-01", "01/Jun/2024:01:59:00. +0200", "17171999402"}) {
    EXPECT_THROW(time_of(text), BadRecord) << text;
  }
}

TEST_F(AccessLog, ApachesOwnFormatGivesTheLayout) {
  const LogFormat layout{
      R"(LogFormat "%v:%p %a:%{remote}p\t[%{%d/%b/%Y:%T}t.%{msec_frac}t %{%z}t] %m %U%q %s %>s %B %D 100%% \"%!200{User-agent}i\"" mine)"};
  const ApacheEntry entry = entry_of(
      "example.com:80 2001:db8::1:5000\t[01/Jun/2024:01:59:00.250 +0200] GET /a?b 302 200 5 77 100% \"a "
      "\\\"b\\\"\"",
      layout);
  EXPECT_EQ(entry.host, "example.com");
  EXPECT_EQ(entry.client, "2001:db8::1");
  EXPECT_EQ(shown(entry.time), "1717199940250");
  EXPECT_EQ(entry.target, "/a?b");
  EXPECT_EQ(entry.status, 200);
  EXPECT_EQ(entry.size, 5U);
  EXPECT_EQ(entry.agent, R"(a \"b\")");
  EXPECT_EQ(layout.field(entry, "%D"), "77");
  EXPECT_THROW((void)layout.field(entry, "%T"), std::invalid_argument);
  EXPECT_EQ(shown(entry_of("1970-01-01 02:00:01", LogFormat{"%{%F %T}t", 2h}).time), "1000");
}

TEST_F(AccessLog, NginxsOwnFormatGivesTheLayout) {
  const LogFormat layout{R"(log_format timed escape=json '$http_x_forwarded_for $time_local $upstream_status '
                                                         '${status} "$request" rt=$request_time';)"};
  const ApacheEntry entry = entry_of(
      R"(203.0.113.7, ::1 01/Jan/1970:00:00:01 +0000 502, 504 : 200 404 "GET /a HTTP/1.1" rt=0.012)", layout);
  EXPECT_EQ(entry.client, "203.0.113.7");
  EXPECT_EQ(shown(entry.time), "1000");
  EXPECT_EQ(entry.status, 404);
  EXPECT_EQ(entry.target, "/a");
  EXPECT_EQ(layout.field(entry, "$upstream_status"), "502, 504 : 200");
  EXPECT_EQ(layout.field(entry, "$request_time"), "0.012");
}

TEST_F(AccessLog, ALineMustFitItsLayout) {
  const Tally bad;
  const ByteFlow clients = format::apache(apache_combined, {.name = "f", .skip_bad = bad}) |
                           flow::map([](const ApacheEntry& entry) { return Bytes::copy_of(entry.client); });
  EXPECT_EQ(read("a - -" + combined + " 7\nb - -" + common + "\nc - -" + combined + " \r\n", clients),
            Texts{"c"});
  EXPECT_EQ(bad.count(), 2U);
  EXPECT_EQ(bad.first(), R"(f:1: expected the end of the line, as the log's format has it, but found " 7")");
  EXPECT_THROW(entry_of("example.com 203.0.113.7 - -" + combined, apache_combined), BadRecord);
}

TEST_F(AccessLog, ALayoutThatCannotBeReadIsRefused) {
  for (const auto& [text, cause] :
       std::vector<std::pair<const char*, const char*>>{{"combined", "not its name"},
                                                        {"%h%u", "where %h ends"},
                                                        {"%h %", "no letter"},
                                                        {"%{Referer", "never closed"},
                                                        {"%{%F %T}t", "no zone"},
                                                        {"%h\\n%u", "several lines"},
                                                        {"$http_user_agent $status", "in quotes"}}) {
    EXPECT_THAT([layout = text] { LogFormat{layout}; },
                testing::ThrowsMessage<std::invalid_argument>(HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace penstock::access_log_test
