#include <array>
#include <optional>
#include <variant>
#include <vector>

#include "timing.hpp"

namespace bench {
namespace {

constexpr auto present = [](i64 x) { return std::optional{x}; };

SOURCE(iota, i64{0}, elements);
SOURCE(range, i64{1}, elements, 1);
SOURCE(from, std::vector<i64>(elements));
SOURCE(from_iterator, [] { return std::views::iota(i64{0}, elements); });
SOURCE(unfold, i64{0}, [](i64 n) {
  return n < elements ? std::optional{std::pair{n + 1, n}} : std::nullopt;
});
SOURCE(
    unfold_resource, [] { return i64{0}; },
    [](i64& n) { return n < elements ? std::optional{n++} : std::nullopt; }, nothing);
CHAIN(repeat_value, source::repeat(i64{1}) | flow::take(elements));
CHAIN(cycle, source::cycle(std::vector<i64>(100)) | flow::take(elements));
CHAIN(iterate, source::iterate(i64{0}, same) | flow::take(elements));

FLOW(map, same);
FLOW(filter, always);
FLOW(filter_not, seldom);
FLOW(collect, present);
FLOW(map_option, present);
FLOW(collect_while, present);
CHAIN(collect_type, flow::map([](i64 x) { return std::variant<char, i64>{x}; }) | flow::collect_type<i64>());
FLOW(take, elements);
FLOW(take_while, always);
FLOW(take_last, 16);
FLOW(skip_last, 16);
FLOW(drop, 16);
FLOW(drop_while, seldom);
FLOW(limit, elements);
FLOW(limit_weighted, elements, one);
FLOW(scan, i64{0}, add);
FLOW(fold, i64{0}, add);
FLOW(fold_while, i64{0}, always, add);
FLOW(reduce, add);
FLOW(map_concat, [](i64 x) { return std::array{x}; });
CHAIN(flatten, flow::map([](i64 x) { return std::array{x}; }) | flow::flatten());
FLOW(stateful_map, i64{0}, [](i64& sum, i64 x) { return sum += x; });
FLOW(
    map_with_resource, [] { return 0; }, [](int& /*resource*/, i64 x) { return x; }, nothing);
FLOW(distinct_until_changed, same);
FLOW(distinct, 1000, block);
FLOW(grouped, 16);
FLOW(grouped_weighted, 16, one);
FLOW(grouped_adjacent_by, block, 1024);
FLOW(sliding, 4, 1);
CHAIN(pairwise, flow::pairwise());
FLOW(intersperse, i64{0});
CHAIN(zip_with_index, flow::zip_with_index());
FLOW(default_if_empty, i64{0});
FLOW(recover, [](const std::exception& /*error*/) { return i64{0}; });
FLOW(do_on_next, nothing);
FLOW(do_on_first, nothing);
FLOW(do_finally, nothing);
FLOW(do_on_error, nothing);
CHAIN(materialize, flow::materialize() | flow::dematerialize());
CHAIN(kill_switch, flow::kill_switch());
CHAIN(watch_termination, flow::watch_termination());
CHAIN(monitor, flow::monitor());

SINK(fold, i64{0}, add);
SINK(reduce, add);
SINK(forall, always);
SINK(take_last, 16);
SINK(to_map, same);
CHAIN(last, sink::last());
CHAIN(max, sink::max());
CHAIN(sum, sink::sum());
CHAIN(average, sink::average());
CHAIN(to_vector, sink::to_vector());

}  // namespace
}  // namespace bench
