#include "cases.hpp"

extern const graph::Port<int> port;

void misuse([[maybe_unused]] Runtime& rt) {
  // error: flow::also_to: the elements must be copyable
  owners | flow::also_to(sink::ignore());
  // error: sink::sum: the elements must be numbers
  texts | flow::also_to(sink::sum());
  // error: flow::divert_to: the predicate must return bool
  ints | flow::divert_to(sink::ignore(), effect);
  // error: flow::wire_tap: the elements must be copyable
  owners | flow::wire_tap(sink::ignore());
  // error: sink::average: the elements must be numbers
  texts | sink::broadcast(sink::ignore(), sink::average());
  // error: sink::broadcast: the elements must be copyable
  owners | sink::broadcast(sink::ignore(), sink::count());
  // error: this Flow or Sink takes another type
  ints | flow::from_sink_and_source(text_sink(), ints);
  // error: this Flow or Sink takes another type
  reals | flow::from_sink_and_source_coupled(text_sink(), ints);
  // error: source::amb: the sources must emit one type
  source::amb(ints, texts);
  // error: source::merge: the sources must emit one type
  source::merge(ints, texts);
  // error: flow::merge or interleave: both streams must emit one type
  ints | flow::merge(texts);
  // error: flow::merge_sorted: both streams must emit one type
  ints | flow::merge_sorted(texts);
  // error: flow::merge_sorted: the elements have no operator<
  plains | flow::merge_sorted(plains);
  // error: flow::merge_sorted: the comparison has the wrong number of parameters
  ints | flow::merge_sorted(ints, same);
  // error: flow::flat_map_concat, switch_map or exhaust_map: the function must return a source
  ints | flow::switch_map(as_text);
  // error: flow::flat_map_merge: the function has a parameter of the wrong type
  ints | flow::flat_map_merge(2, of_text);
  // error: flow::filter or filter_not: the predicate must return bool
  ints | flow::flat_map_concat([](int) { return ints | flow::filter(effect); });
  // error: flow::concat_map_eager: the function must return a source
  ints | flow::concat_map_eager(2, same);
  // error: flow::flatten_merge or merge_substreams: an element must be a source
  ints | flow::flatten_merge(2);
  // error: flow::concat_substreams: an element must be a source
  ints | flow::concat_substreams();
  // error: merge_substreams or concat_substreams: an element must be a substream
  ints | flow::concat_substreams(flow::identity());
  // error: flow::map: the function has a parameter of the wrong type
  ints | flow::group_by(2, same) | flow::merge_substreams(flow::map(of_text));
  // error: flow::flat_map_prefix: the function must return a flow
  ints | flow::flat_map_prefix(1, [](std::vector<int>) { return ints; });
  // error: flow::group_by: the key must be copyable
  ints | flow::group_by(2, [](int) { return Owner{}; });
  // error: flow::group_by: the key needs an operator== and a std::hash, or else an operator<=>
  ints | flow::group_by(2, as_plain);
  // error: flow::split_when or split_after: the predicate must return bool
  ints | flow::split_when(effect);
  // error: flow::optional_via: an element must be a std::optional
  ints | flow::optional_via(flow::identity());
  // error: flow::with_latest_from: the other source's elements must be copyable
  ints | flow::with_latest_from(owners);
  // error: flow::with_latest_from: the function has the wrong number of parameters
  ints | flow::with_latest_from(ints, same);
  // error: flow::zip_with: the function must return an element
  ints | flow::zip_with(ints, [](int, int) {});
  // error: flow::zip_all: the first pad would be narrowed
  ints | flow::zip_all(ints, 0.5, 0);
  // error: flow::zip_all: the second pad must have the type of the elements
  ints | flow::zip_all(texts, 0, 0.5);
  // error: source::zip_with_n: the function has a parameter of the wrong type
  source::zip_with_n(std::vector{ints, ints}, same);
  // error: flow::zip_latest or combine_latest: the elements must be copyable
  owners | flow::zip_latest(ints);
  // error: flow::zip_latest_with or combine_latest: the function has the wrong number of parameters
  ints | flow::zip_latest_with(ints, same);
  // error: bidi::from_functions: `up` has a parameter of the wrong type
  bidi::from_functions<int, int>(same, of_text);
  // error: graph::build: the function has the wrong number of parameters
  graph::build([] {});
  // error: graph::build: this graph returns an open port
  graph::build([](graph::Builder& g) { return g.add(ints); });
  // error: source::from_graph: the function must return the open port
  source::from_graph([](graph::Builder&) {});
  // error: from_graph: the function has a parameter of the wrong type
  ints | flow::from_graph([](graph::Builder&, graph::Port<Text> in) { return in; });
  // error: sink::for_each: the function has a parameter of the wrong type
  port | sink::for_each(of_text);
  // error: graph::unzip: an element must be a pair
  graph::unzip(port);
  // error: graph::unzip_with: the function must return a pair
  graph::unzip_with(port, same);
  // error: graph::zip_with: the function has the wrong number of parameters
  graph::zip_with(port, port, same);
  // error: graph::zip_n: the function has a parameter of the wrong type
  graph::zip_n(std::array{port, port}, same);
  // error: graph::zip_latest: the function has the wrong number of parameters
  graph::zip_latest(port, port, same);
  // error: sink::broadcast_hub: the elements must be copyable
  owners | sink::broadcast_hub();
  // error: sink::partition_hub: the function must return the index of a consumer
  ints | sink::partition_hub([](std::size_t, int) { return 0.5; });
  // error: source::past_then_live: both sources must emit one type
  source::past_then_live(ints, reals, same);
  // error: source::past_then_live: the function must return something ordered
  source::past_then_live(ints, ints, as_plain);

  // The compiler comes to these after the rest, as they declare their result.
  // error: graph::merge_sorted: the comparison has the wrong number of parameters
  graph::merge_sorted(std::array{port, port}, same);
  // error: graph::merge_sequence: the function must return an integer
  graph::merge_sequence(std::array{port, port}, as_real);
  // error: graph::fan_out: the function has the wrong number of parameters
  graph::fan_out<int>(port, 2, same);
  // error: graph::partition: the function must return the index of an output
  graph::partition<2>(port, as_real);
}
