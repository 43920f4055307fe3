#include "cases.hpp"

extern const Source<std::variant<int, long>> sides;
extern const Source<std::variant<int, Owner>> owning_sides;
Duration time_of(int x);

struct OnlyMerges {
  static void merge(int& sum, int more);
};

void misuse([[maybe_unused]] Runtime& rt) {
  // error: flow::on_event_time: the time function must return a time point
  ints | flow::on_event_time(same, flow::identity());
  // error: flow::map: the function has a parameter of the wrong type
  ints | flow::on_event_time(time_of, flow::map(of_text));
  // error: flow::reorder: the time function has a parameter of the wrong type
  texts | flow::reorder(time_of, 1s);
  // error: flow::merge_by_time: the left time function must return a time point
  ints | flow::merge_by_time(ints, either(same, time_of));
  // error: flow::merge_by_time: the right time function has a parameter of the wrong type
  ints | flow::merge_by_time(texts, either(time_of, time_of));
  // error: flow::by_key: the key needs an operator== and a std::hash
  ints | flow::by_key(2, as_plain, flow::identity());
  // error: sink::sum: the elements must be numbers
  texts | flow::by_key(2, of_text, flow::also_to(sink::sum()));
  // error: flow::by_key: the flow runs once for each shard, so it cannot have a materialized value
  ints | flow::by_key(2, same, flow::kill_switch());
  // error: flow::join_by_key: the key function has a parameter of the wrong type
  ints | flow::join_by_key(of_text, test);
  // error: flow::join_by_key: `is_begin` must return bool
  ints | flow::join_by_key(same, effect);
  // error: flow::join_latest: an element must be a std::variant<Left, Right>
  ints | flow::join_latest(same);
  // error: flow::join_latest: the key needs an operator== and a std::hash
  sides | flow::join_latest(either(as_plain, as_plain));
  // error: flow::join_latest: the elements of the right side must be copyable
  owning_sides | flow::join_latest([](const auto&) { return 0; });
  // error: flow::join_within: an element must be a std::variant<Left, Right>
  ints | flow::join_within(same, {});
  // error: flow::join_within: the key function has a parameter of the wrong type
  sides | flow::join_within(same, {});
  // error: flow::join_within: the elements of both sides must be copyable
  owning_sides | flow::join_within([](const auto&) { return 0; }, {});
  // error: flow::stateful_by_key: `on_element` has the wrong number of parameters
  ints | flow::stateful_by_key<int>(
             same, 0, [](int&, int) {}, [](int&, auto&) {});
  // error: flow::stateful_by_key: `on_timer` has the wrong number of parameters
  ints | flow::stateful_by_key<int>(
             same, 0, [](int&, int, auto&) {}, effect);
  Playback playback{rt};
  // error: Playback::add: the time function must return a time point
  playback.add(ints, same);
  const Windows windows = Windows::tumbling(1s);
  // error: flow::window_by_time: the key needs an operator== and a std::hash
  ints | flow::window_by_time(windows, as_plain, agg::count());
  // error: flow::window_by_time: the start value is narrower
  reals | flow::window_by_time(windows, 0, std::plus{});
  // error: flow::window_by_time: the function must take (value&, element) and return void
  ints | flow::window_by_time(windows, 0, same);
  // error: flow::window_by_time: an aggregate needs `State start(element)`
  ints | flow::window_by_time(windows, OnlyMerges{});
  // error: agg::sum: the value must be copyable and have an operator+=
  plains | flow::window_by_time(windows, agg::sum());
  // error: agg::mean: the function has a parameter of the wrong type
  ints | flow::window_by_time(windows, agg::all(agg::count(), agg::mean(of_text)));
  // error: agg::min or max: the function must return an element
  ints | flow::window_by_time(windows, agg::min(effect));
  // error: agg::top: the elements must be copyable
  owners | flow::window_by_time(windows, agg::top(2));
}
