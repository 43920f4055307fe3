#include <contract/contract.hpp>
#include <penstock/format/apache.hpp>
#include <penstock/format/csv.hpp>
#include <penstock/format/json_lines.hpp>
#include <penstock/format/w3c.hpp>
#include <penstock/hot/join_by_key.hpp>
#include <penstock/hot/join_latest.hpp>
#include <penstock/hot/join_within.hpp>
#include <penstock/hot/merge_by_time.hpp>
#include <penstock/hot/past_then_live.hpp>
#include <penstock/hot/reorder.hpp>
#include <penstock/hot/stateful_by_key.hpp>
#include <penstock/hot/window_by_time.hpp>

namespace penstock::contract {
namespace {

Flow<Item, Bytes> each_as(const char* text, const std::string& header = "") {
  return flow::map(
      [first = Bytes{header + text}, other = Bytes{text}](Item x) { return x.value == 0 ? first : other; });
}

FLOW_CONTRACT(join_by_key, flow::join_by_key([token](const Item& x) { return x.value / 3; },
                                             [](const Item& x) { return x.value % 3 != 2; },
                                             {.timeout = 2ms, .max_open = 1}));
FLOW_CONTRACT(reorder, flow::reorder([token](const Item& x) { return (x.value ^ 1) * 1s; }, 2s));
FLOW_CONTRACT(window_by_time, flow::window_by_time(
                                  Windows::sliding(2ms, 1ms), [](const Item& x) { return x.value % 2; }, 0,
                                  [token](int& n, const Item& /*x*/) { ++n; }));
FLOW_CONTRACT(window_by_time_aggregate,
              flow::window_by_time(
                  Windows::sliding(2ms, 1ms), [token](const Item& x) { return x.value % 2; }, agg::count()));

using Sides = std::variant<CopyItem, CopyItem>;
Flow<Item, Sides> by_turns() {
  return flow::map([](Item x) {
    return x.value % 3 == 0 ? Sides{std::in_place_index<0>, x} : Sides{std::in_place_index<1>, x};
  });
}
auto key_of_side(const Token& token) {
  return std::function<int(const Sides&)>{[token](const Sides& x) {
    return std::visit([](const CopyItem& held) { return held.value / 2 % 100; }, x);
  }};
}
auto time_of_item(const Token& token) {
  return [token](const Item& x) { return x.value * 1s; };
}

FLOW_CONTRACT(join_latest, by_turns() | flow::join_latest(key_of_side(token), {.keep_for = 2ms}));
FLOW_CONTRACT(outer_join_within,
              by_turns() | flow::take(8) | flow::outer_join_within(key_of_side(token), {.after = 2ms}),
              .brief = true);
FLOW_CONTRACT(merge_by_time, flow::merge_by_time(items(3), either(time_of_item(token), time_of_item(token))));
FLOW_CONTRACT(stateful_by_key,
              flow::stateful_by_key<Item>([](const Item& x) { return x.value % 2; }, CopyItem{},
                                          [token](CopyItem& /*state*/, Item x, auto& key) {
                                            key.emit(std::move(x)), key.set_timer(key.now() + 2ms);
                                          },
                                          [](CopyItem& /*state*/, auto& key) { key.emit(Item{}); }));
SOURCE_CONTRACT(past_then_live,
                source::past_then_live(items(3), items(5), [token](const Item& x) { return x.value; }));

FLOW_CONTRACT(w3c, each_as("2024-05-01\n2024-05-02\n", "#Fields: date\n") | format::w3c());
FLOW_CONTRACT(apache, each_as("a - - [01/May/2024:10:00:00 +0000] \"-\" 400 0\n") | format::apache());
FLOW_CONTRACT(json_lines, each_as("1\n2") | format::json_lines(), .allocates = "a padded copy of a line");
FLOW_CONTRACT(csv, each_as("1\n2\n", "a\n") | format::csv() | format::to_csv({"a"}));

}  // namespace
}  // namespace penstock::contract
