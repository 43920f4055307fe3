#include <penstock/format/csv.hpp>
#include <penstock/format/gzip.hpp>
#include <penstock/format/json_lines.hpp>
#include <penstock/io/file.hpp>
#include <penstock/io/tcp.hpp>
#include <penstock/io/udp.hpp>

#include "cases.hpp"

// A key with a `std::less` of its own needs no `<`.
struct Ranked {};
template <>
struct std::less<Ranked> {
  bool operator()(Ranked a, Ranked b) const;
};
using RankedMap = MaterializedOf<decltype(sink::to_map(std::identity{})), Ranked>;

extern const tcp::Connection connection;

void misuse([[maybe_unused]] Runtime& rt) {
  // error: source::unfold: the function must return a std::optional of a std::pair
  (source::unfold(0, same) | sink::ignore()).run(rt).get();
  // error: source::unfold: the first state is narrower
  source::unfold(0, [](int n) { return std::optional{std::pair{n + 0.5, n}}; });
  // error: source::unfold: the first of the pair must have the type of the state
  source::unfold(0, [](int n) { return std::optional{std::pair{Text{}, n}}; });
  // error: source::iterate: the first value is narrower
  source::iterate(0, as_real);
  // error: source::iterate: the function must return the type of the first value
  source::iterate(0, as_text);
  // error: source::iterate: the predicate must return bool
  source::iterate(0, effect, same);
  // error: source::unfold_async: the function must return a Future
  source::unfold_async(0, same);
  // error: source::unfold_async: the Future must hold a std::optional of a std::pair
  source::unfold_async(0, eventually);
  // error: source::unfold_async: the first state is narrower
  source::unfold_async(0, [](int n) { return ready_future(std::optional{std::pair{0.5, n}}); });
  // error: source::unfold_resource: `close` has a parameter of the wrong type
  source::unfold_resource([] { return 0; }, same, of_text);
  // error: source::unfold_resource: `read` must return a std::optional
  source::unfold_resource([] { return 0; }, same, effect);
  // error: source::unfold_resource_async: the Future of `open` must hold the resource
  source::unfold_resource_async([] { return Promise<void>{}.future(); }, eventually, eventually);
  // error: source::unfold_resource_async: the Future of `read` must hold a std::optional
  source::unfold_resource_async([] { return eventually(0); }, eventually, eventually);
  // error: source::coroutine: the function must return a Generator
  source::coroutine([] {});
  // error: source::from_iterator: the function must return a range
  source::from_iterator([] { return 0; });
  // error: source::lazy_source: the function is not a function
  source::lazy_source(ints);
  // error: source::lazy_source: the function must return a source
  source::lazy_source([] { return 0; });
  // error: source::lazy_single: the function must return an element
  source::lazy_single([] {});
  // error: source::lazy_future: the function must return a Future
  source::lazy_future([] { return 0; });
  // error: source::from_materializer: the function must return a source
  source::from_materializer([](Materializer&) {});
  // error: retry_when: the flow must take std::exception_ptr
  retry_when(ints, text_flow());
  // error: repeat_when: the flow must take std::size_t
  repeat_when(ints, text_flow());
  // error: fold: the start value is narrower than what the function returns; for doubles start from 0.0
  (reals | sink::fold(0, std::plus{})).run(rt).get();
  // error: sink::collection: the container needs insert
  ints | sink::collection<std::array<int, 2>>();
  // error: sink::collection: the container takes a narrower type
  reals | sink::collection<std::vector<int>>();
  // error: sink::to_map: the key needs an operator<
  ints | sink::to_map(as_plain);
  // error: sink::to_map: the value function must return an element
  ints | sink::to_map(same, effect);
  // error: sink::exists, forall or none: the predicate must return bool
  ints | sink::forall(effect);
  // error: sink::for_each: the function has a parameter of the wrong type
  ints | sink::for_each(of_text);
  // error: sink::for_each: the function has the wrong number of parameters
  ints | sink::for_each([] {});
  // error: map_async_unordered or for_each_async: the function must return a Future
  ints | sink::for_each_async(2, effect);
  // error: sink::latest: the elements must be copyable
  owners | sink::latest();
  // error: sink::min or max: the elements have no operator<
  plains | sink::min();
  // error: sink::min or max: the comparison has the wrong number of parameters
  ints | sink::max(same);
  // error: sink::sum: the elements must be numbers
  texts | sink::sum();
  // error: sink::average: the elements must be numbers
  texts | sink::average();
  // error: sink::on_complete: the function has the wrong number of parameters
  sink::on_complete([] {});
  // error: sink::lazy_sink: the function must return a sink
  sink::lazy_sink(text_flow);
  // error: sink::from_materializer: the function must return a sink
  sink::from_materializer([](Materializer&) {});
  // error: this Flow or Sink takes another type
  ints | sink::restart(text_sink());
  // error: a file sink: the elements must be Bytes, strings or string views
  ints | file::write("name");
  // error: a connection: the elements must be Bytes
  ints | connection.flow();
  // error: a sink of bytes: the elements must be Bytes
  ints | connection.sink();
  // error: a UDP sink: the elements must be Bytes
  ints | udp::send("localhost", 1);
  // error: compression or format::decode: the elements must be Bytes
  ints | compression::gzip();
  // error: framing or a format of lines: the elements must be Bytes
  ints | format::json_lines();
  // error: an encoder of frames: the elements must be Bytes
  ints | framing::encode_cobs();
  // error: format::csv: the elements must be Bytes
  ints | format::csv();
  // error: format::to_csv: an element must be a Record, a field, or a tuple or range of fields
  owners | format::to_csv({"column"});
  // error: format::parse_lines: the parser has the wrong number of parameters
  format::parse_lines(of_text);
  // error: format::parse_lines: the parser must return a std::optional
  format::parse_lines([](Bytes, const format::Place&) { return 0; });
  // error: Guard::flow: the task must be a function of (R&, element)
  ints | Guard<int>{rt, 0}.flow(same);
  // error: Guard::poll: the task must be a function of (R&)
  Guard<int>{rt, 0}.poll(of_text);
}
