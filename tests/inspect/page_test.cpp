#include <unistd.h>

#include <cstdlib>

#include "inspect/support.hpp"
#include "support/scratch.hpp"

namespace penstock::page_test {
namespace {

using namespace inspect_support;
using testing::HasSubstr;
using testing::Not;

inspect::Findings findings_with_an_awkward_name() {
  inspect::Layout layout{"fused", inspect::Rate::of({90, 100, 200})};
  layout.readings = {.diagram = {{{awkward, 0}, {"b", 0}}, {{0, 1}}, 1},
                     .stages = {{awkward, 0, 5, 750ms}, {"b", 5, 0}},
                     .boundaries = {},
                     .timelines = {{{0, 0s, 500ms}}},
                     .elapsed = 1s};
  return {{layout}, inspect::Results::same, "Cut after " + awkward, {}};
}

TEST(Page, ShowsLoadSpreadAndTimelineAndFetchesNothing) {
  const std::string page = findings_with_an_awkward_name().to_html();
  EXPECT_THAT(page, HasSubstr(R"x(fill="var(--load)" fill-opacity="0.75")x"));
  EXPECT_THAT(page, HasSubstr(R"(d="M409.5 7v10m0 -5H800m0 -5v10")"));
  EXPECT_THAT(page, HasSubstr(R"(<rect x="90" y="4" width="395" height="18")"));
  for (const char* unwanted : {"<b ", "http", "src=", "href", "<script", "@import"})
    EXPECT_THAT(page, Not(HasSubstr(unwanted)));
  EXPECT_THAT([] { findings_with_an_awkward_name().write_html("no/such/folder.html"); },
              testing::ThrowsMessage<Error>(HasSubstr("cannot write no/such/folder.html: No such file")));
}

TEST(Page, KeepsNamesAsTextInChromium) {
  if (std::system("command -v chromium >/dev/null") != 0) GTEST_SKIP() << "chromium is not installed";
  const Scratch scratch;
  findings_with_an_awkward_name().write_html(scratch / "page.html");
  const std::string command =
      "cd '" + scratch / "" +
      "' && chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
      "--disable-component-update --disable-sync --host-resolver-rules='MAP * ~NOTFOUND' "
      "--user-data-dir=profile " +
      (geteuid() == 0 ? "--no-sandbox " : "") + "--dump-dom \"file://$PWD/page.html\" >dom.html 2>/dev/null";
  ASSERT_EQ(std::system(command.c_str()), 0);
  const std::string dom = scratch.read("dom.html");
  EXPECT_THAT(dom, HasSubstr(">&lt;/text&gt;&lt;b id=\"x\"&gt;a\\N&amp;amp;`%%# \xC3\xA9?</text>"));
  EXPECT_THAT(dom, Not(HasSubstr("<b ")));
}

}  // namespace
}  // namespace penstock::page_test
