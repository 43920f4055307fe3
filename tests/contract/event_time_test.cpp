#include <contract/contract.hpp>
#include <penstock/format/apache.hpp>
#include <penstock/format/csv.hpp>
#include <penstock/format/json_lines.hpp>
#include <penstock/format/w3c.hpp>
#include <penstock/hot/join_by_key.hpp>
#include <penstock/hot/past_then_live.hpp>
#include <penstock/hot/reorder.hpp>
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
SOURCE_CONTRACT(past_then_live,
                source::past_then_live(items(3), items(5), [token](const Item& x) { return x.value; }));

FLOW_CONTRACT(w3c, each_as("2024-05-01\n2024-05-02\n", "#Fields: date\n") | format::w3c());
FLOW_CONTRACT(apache, each_as("a - - [01/May/2024:10:00:00 +0000] \"-\" 400 0\n") | format::apache());
FLOW_CONTRACT(json_lines, each_as("1\n2") | format::json_lines(), .allocates = "a padded copy of a line");
FLOW_CONTRACT(csv, each_as("1\n2\n", "a\n") | format::csv() | format::to_csv({"a"}));

}  // namespace
}  // namespace penstock::contract
