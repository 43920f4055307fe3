#include <penstock/flow/grouped.hpp>
#include <penstock/flow/lasting_views.hpp>
#include <penstock/graph/flat_map.hpp>
#include <penstock/graph/merge.hpp>
#include <penstock/graph/zip.hpp>
#include <support/stream_test.hpp>

#include <gmock/gmock.h>
#include <span>

namespace penstock::views_test {
namespace {

using View = std::string_view;

struct Named {
  int number;
  View name;
};

static_assert(detail::HoldsView<std::pair<int, std::optional<View>>> && detail::HoldsView<Named> &&
              detail::HoldsView<std::vector<std::span<const int>>> &&
              !detail::HoldsView<std::pair<int, std::string>>);

struct Views : StreamTest {
  const Source<std::string> lines =
      range(10, 13) | flow::map([](int x) { return std::to_string(x) + " and enough text for the heap"; });
  static constexpr auto head = [](const std::string& line) { return View{line}.substr(0, 2); };
  static constexpr auto copied = [](View view) { return std::string{view}; };
  const Source<View> heads = lines | flow::map(head);
  const std::vector<std::string> expected{"10", "11", "12"};

  void expect_refused(const Flow<View, View>& keeper) {
    try {
      collect(heads | keeper | flow::map(copied));
      ADD_FAILURE() << "it ran";
    } catch (const std::exception& error) {
      EXPECT_THAT(error.what(), testing::ContainsRegex("flow::map at views_test.cpp.*dangle"));
    }
  }
};

TEST_F(Views, ThatAreUsedAtOnceAreFree) {
  EXPECT_EQ(collect(heads | flow::filter([](View view) { return !view.empty(); }) | flow::map(copied) |
                    flow::boundary()),
            expected);
  EXPECT_EQ(collect(heads | flow::merge(source::empty<View>()) | flow::map(copied)), expected);
}

TEST_F(Views, ThatAnErasedFlowWouldKeepAreRefusedBeforeAnythingRuns) {
  expect_refused(flow::boundary());
  expect_refused(flow::grouped(2) | flow::map_concat(std::identity{}));
  expect_refused(flow::zip_with(range(0, 9), [](View view, int /*x*/) { return view; }));
}

TEST_F(Views, OfAnInnerSourceAreRefusedAsItOpens) {
  const auto inner = [](int x) { return source::single(std::to_string(x)) | flow::map(head); };
  const Source<View> flattened = range(10, 13) | flow::flat_map_concat(inner);
  EXPECT_EQ(collect(flattened | flow::map(copied)), expected);
  EXPECT_THROW(collect(flattened | flow::boundary() | flow::map(copied)), std::exception);
}

TEST_F(Views, OfSomethingThatLastsMayBeKept) {
  const auto name_of = [this](int x) { return View{expected[static_cast<std::size_t>(x)]}; };
  EXPECT_EQ(collect(range(0, 3) | flow::map(name_of) | flow::boundary() | flow::map(copied)), expected);
  const auto constant = flow::map([](const std::string& /*line*/) { return View{"10"}; });
  EXPECT_EQ(collect(lines | constant | flow::lasting_views() | flow::boundary() | flow::map(copied))[2],
            "10");
}

}  // namespace
}  // namespace penstock::views_test
