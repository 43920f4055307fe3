#include "cases.hpp"

struct OfInts : Stage<int, int> {
  Ack push(int x, auto& next) { return next.push(x); }
};
template <std::integral In>
struct OfIntegers : Stage<In, In> {};

// A program may ask whether an operator takes a type, and that gives no error.
template <class B, class In>
concept Takes = requires { typename ElementOf<B, In>; };
static_assert(Takes<decltype(flow::map(same)), int> && !Takes<decltype(flow::map(same)), Text>);
static_assert(Takes<decltype(flow::fold(0, std::plus{})), int> &&
              !Takes<decltype(flow::fold(0, std::plus{})), double>);

void misuse([[maybe_unused]] Runtime& rt) {
  // error: flow::map: the function has a parameter of the wrong type; it is called with (element)
  (ints | flow::map([](const Text& s) { return s.size(); }) | sink::ignore()).run(rt).get();
  // error: flow::map: the function has the wrong number of parameters
  ints | flow::map([](int a, int b) { return a + b; });
  // error: flow::map: the function is not a function
  ints | flow::map(7);
  // error: flow::map: the function takes a non-const reference
  ints | flow::map([](int& x) { return ++x; });
  // error: flow::map: the function must return an element
  (ints | flow::map(effect) | sink::ignore()).run(rt).get();
  // error: flow::filter or filter_not: the predicate may only look at its argument
  owners | flow::filter([](Owner x) { return *x > 0; });
  // error: flow::filter or filter_not: the predicate must return bool
  ints | flow::filter(effect);
  // error: flow::filter or filter_not: the predicate has a parameter of the wrong type
  ints | flow::filter_not(of_text);
  // The culprit is found inside a longer flow, and through what wraps that.
  // error: flow::take_while: the predicate must return bool
  ints | (flow::take(1) | flow::take_while(as_text) | flow::take(1)).named("all").drop_value().async();
  // error: this Flow or Sink takes another type than the element that comes
  ints | text_flow();
  // error: this Flow or Sink takes a narrower type
  reals | Flow<int, int>{flow::identity()};
  // error: this Flow or Sink takes a view, which would dangle
  texts | Sink<std::string_view>{sink::ignore().drop_value()};
  // error: this stage takes another type than the element that comes
  texts | flow::stage(OfInts{});
  // error: the constraints of this stage refuse the type of element
  texts | flow::make<OfIntegers>({"own"});
  // error: fold: the start value is narrower than what the function returns; for doubles start from 0.0
  reals | flow::fold(0, std::plus{});
  // error: fold: the function has the wrong number of parameters; it is called with (value so far, element)
  ints | flow::fold(0, same);
  // error: flow::scan: the function must return the next value, with the type of the start value
  ints | flow::scan(0, [](int, int) {});
  // error: flow::scan: the start value is narrower
  reals | flow::scan(0, std::plus{});
  // error: fold_while: the predicate must return bool
  ints | flow::fold_while(0, effect, std::plus{});
  // error: reduce: the function's result would be narrowed
  ints | flow::reduce([](int a, int b) { return (a + b) / 2.0; });
  // error: reduce: the function's result must have the type of the elements
  ints | flow::reduce([](int, int) { return Text{}; });
  // error: flow::fold_async or scan_async: the function must return a Future
  ints | flow::fold_async(0, std::plus{});
  // error: flow::fold_async or scan_async: the start value is narrower
  ints | flow::scan_async(0, [](int, int) { return ready_future(0.5); });
  // error: flow::fold_async or scan_async: the Future must hold the type of the start value
  ints | flow::fold_async(0, [](int, int) { return ready_future(Text{}); });
  // error: flow::aggregate_with_boundary: `add` must return bool
  ints | flow::aggregate_with_boundary(0, [](int& sum, int x) { sum += x; });
  // error: flow::aggregate_with_boundary: `is_due` has a parameter of the wrong type
  ints | flow::aggregate_with_boundary(0, std::less{}, 1s, of_text);
  // error: flow::batch_weighted: the weight function must return an integer
  ints | flow::batch_weighted(9, as_real, same, std::plus{});
  // error: flow::batch or conflate: the seed function is not a function
  ints | flow::batch(9, 0, std::plus{});
  // error: flow::batch or conflate: the seed is narrower
  reals | flow::conflate_with_seed([](double) { return 0; }, std::plus{});
  // error: flow::collect or map_option: the function must return a std::optional
  ints | flow::map_option(same);
  // error: flow::flatten_optional: an element must be a std::optional
  ints | flow::flatten_optional();
  // error: flow::collect_type: an element must be a std::variant
  ints | flow::collect_type<int>();
  // error: flow::concat, prepend or or_else: what the other source emits would be narrowed
  ints | flow::concat(reals);
  // error: flow::coroutine: the function has a parameter of the wrong type
  ints | flow::coroutine(same);
  // error: flow::coroutine: the function must return a Generator
  ints | flow::coroutine([](Upstream<int>&) {});
  // error: flow::default_if_empty: the value must have the type of the elements
  texts | flow::default_if_empty(1.5);
  // error: flow::delay_with: the function must return a duration
  ints | flow::delay_with(same);
  // error: flow::distinct: the key needs an operator== and a std::hash
  plains | flow::distinct(9);
  // error: flow::distinct: the key must be copyable
  owners | flow::distinct(9);
  // error: flow::distinct_until_changed: the key function must return a key
  ints | flow::distinct_until_changed(effect);
  // error: flow::distinct_until_changed: the key must be copyable and have an operator==
  plains | flow::distinct_until_changed();
  // error: flow::do_finally: the function must take no arguments, or a std::exception_ptr
  ints | flow::do_finally(effect);
  // error: flow::do_on_cancel: the function must take no arguments
  ints | flow::do_on_cancel(effect);
  // error: flow::do_on_error: the function must take a const std::exception&
  ints | flow::do_on_error([] {});
  // error: flow::do_on_next or do_on_first: the function takes a non-const reference
  ints | flow::do_on_next([](int&) {});
  // error: flow::expand or extrapolate: the function must return a range
  ints | flow::extrapolate(same);
  // error: flow::extrapolate: the elements must be copyable
  owners | flow::extrapolate([](const Owner&) { return std::vector<int>{}; });
  // error: flow::extrapolate: what the range holds would be narrowed
  ints | flow::extrapolate([](int) { return std::vector<double>{}; });
  // error: flow::grouped_weighted: the weight function must return an integer
  ints | flow::grouped_weighted(9, as_real);
  // error: flow::grouped_adjacent_by: the key must be copyable and have an operator==
  ints | flow::grouped_adjacent_by(as_plain, 9);
  // error: flow::grouped_adjacent_by_weighted: the weight function has a parameter of the wrong type
  ints | flow::grouped_adjacent_by_weighted(same, 9, of_text);
  // error: flow::grouped_weighted_within: the weight function must return an integer
  ints | flow::grouped_weighted_within(9, 1s, as_real);
  // error: flow::intersperse: the separator must have the type of the elements
  ints | flow::intersperse(Text{","});
  // error: flow::keep_alive: the filler is not a function
  ints | flow::keep_alive(1s, 0);
  // error: flow::keep_alive: the filler's result would be narrowed
  ints | flow::keep_alive(1s, [] { return 0.5; });
  // error: flow::lazy_flow: the function must return a flow
  flow::lazy_flow([] { return ints; });
  // error: this Flow or Sink takes another type
  reals | flow::lazy_flow(text_flow);
  // error: flow::from_materializer: the function must return a flow
  flow::from_materializer([](Materializer&) { return ints; });
  // error: flow::limit_weighted: the weight function must return an integer
  ints | flow::limit_weighted(9, as_real);
  // error: flow::log: what it is to write has no operator<<
  plains | flow::log("name");
  // error: flow::map_async: the function must return a Future
  ints | flow::map_async(2, same);
  // error: map_async_unordered or for_each_async: the function must return a Future
  ints | flow::map_async_unordered(2, same);
  // error: flow::map_async_partitioned: the elements must be assignable
  source::single(std::pair<const int, int>{}) | flow::map_async_partitioned(2, same, eventually);
  // error: flow::map_async_partitioned: the key needs an operator==
  ints | flow::map_async_partitioned(2, as_plain, eventually);
  // error: flow::map_async_partitioned: the function must return a Future
  ints | flow::map_async_partitioned(2, same, same);
  // error: flow::map_blocking: several threads call the function at once, so it cannot be mutable
  ints | flow::map_blocking(2, [seen = 0](auto) mutable { return ++seen; });
  // error: flow::map_blocking: the function must take (element) or (element, std::stop_token)
  ints | flow::map_blocking(2, of_text);
  // error: flow::map_parallel: several threads call the function at once, so it cannot be mutable
  ints | flow::map_parallel(2, [seen = 0](int) mutable { return ++seen; });
  // error: flow::map_parallel: the function has a parameter of the wrong type
  ints | flow::map_parallel(2, of_text);
  // error: flow::map_concat: the function must return a range; if it returns a source
  ints | flow::map_concat([](int) { return ints; });
  // error: flow::flatten: an element must be a range
  ints | flow::flatten();
  // error: flow::map_with_resource: `open` must return the resource
  ints | flow::map_with_resource([] {}, std::plus{}, effect);
  // error: flow::map_with_resource: the function has the wrong number of parameters
  ints | flow::map_with_resource([] { return 0; }, same, effect);
  // error: flow::map_with_resource: `close` must return void, or a std::optional
  ints | flow::map_with_resource([] { return 0; }, std::plus{}, same);
  // error: flow::dematerialize: an element must be a Notification
  ints | flow::dematerialize();
  // error: flow::recover: the function must take a const std::exception&
  ints | flow::recover([] { return 0; });
  // error: flow::recover: the function's result would be narrowed
  ints | flow::recover<Error>([](const Error&) { return 0.5; });
  // error: flow::on_error_complete: the function must return bool
  ints | flow::on_error_complete([](const std::exception&) {});
  // error: flow::map_error: the function must return an exception
  ints | flow::map_error([](const std::exception&) { return 0; });
  // error: flow::recover_with: the function must return a source
  ints | flow::recover_with([](const std::exception&) { return 0; });
  // error: flow::recover_with: the source cannot have a materialized value
  ints | flow::recover_with([](const std::exception&) { return source::maybe<int>(); });
  // error: flow::recover_with: what the source emits must have the type of the elements
  ints | flow::recover_with([](const std::exception&) { return texts; });
  // error: flow::map: the function has a parameter of the wrong type
  ints | flow::restart(flow::map(of_text));
  // error: flow::retry: the elements must be copyable
  owners | flow::retry(flow::identity(), std::less{});
  // error: flow::retry: `decide` must return a std::optional of the element
  ints | flow::retry(flow::identity(), std::less{});
  // error: flow::sliding: the elements must be copyable
  owners | flow::sliding(2);
  // error: flow::pairwise: the elements must be copyable
  owners | flow::pairwise();
  // error: flow::monitor: the elements must be copyable
  owners | flow::monitor();
  // error: flow::stateful_map: the function must return an element, but returns void
  ints | flow::stateful_map(0, [](int&, int) {});
  // error: flow::stateful_map: the function changes the state in place
  ints | flow::stateful_map(0, [](int sum, int x) { return sum + x; });
  // error: flow::stateful_map: `finish` must return void, or a std::optional
  ints | flow::stateful_map(
             0, [](int& sum, int x) { return sum += x; }, same);
  // error: flow::throttle: the cost function must return an integer
  ints | flow::throttle(1, 1s, as_real);
  // error: flow::with_context: the function must return an element
  ints | flow::with_context(effect);
  // error: flow::map_data: an element must be a std::pair
  ints | flow::map_data(same);
  // error: flow::map_data: the function has a parameter of the wrong type; it is called with (data)
  ints | flow::zip_with_index() | flow::map_data(of_text);
  // error: flow::filter_data: an element must be a std::pair
  ints | flow::filter_data(test);
  // error: flow::filter_data: the predicate must return bool
  ints | flow::zip_with_index() | flow::filter_data(effect);

  // The compiler comes to this after the rest.
  // error: flow::drop_while: the predicate has a parameter of the wrong type
  const Flow<int, int> named = flow::drop_while(of_text);
}
