#pragma once

// What holds for every operator, tested over a list of them all. One line adds an operator:
//
//     FLOW_CONTRACT(take, flow::take(2));
//     FLOW_CONTRACT(recover, flow::recover([token](auto&) { return Item{0}; }), .recovers = true);
//
// A flow or sink is fed `Item`, which cannot be copied; the `COPYING_` forms feed `CopyItem`.
// Capture `token` in each function, to have its release checked. Times should be a few milliseconds.
//
// Each line is also given a long stream, and must come to pass it without allocating. A count that
// would end that stream early is written `few(2)`.

#include <penstock/flow/filter.hpp>
#include <penstock/source/lazy.hpp>

#include <support/stream_test.hpp>

#include <atomic>
#include <compare>
#include <functional>
#include <memory>

namespace penstock::contract {

/// An element that counts how many of its kind are alive.
struct CopyItem {
  static inline std::atomic<int> alive{0};
  int value;

  explicit CopyItem(int number = 0) : value(number) { ++alive; }
  CopyItem(const CopyItem& other) : CopyItem(other.value) {}
  CopyItem& operator=(const CopyItem&) = default;
  ~CopyItem() { --alive; }
  friend auto operator<=>(const CopyItem&, const CopyItem&) = default;
};

struct Item : CopyItem {
  using CopyItem::CopyItem;
  Item(Item&&) noexcept = default;
  Item& operator=(Item&&) noexcept = default;
};

using Token = std::shared_ptr<int>;

/// The ways in which an operator rightly differs from the usual.
struct Traits {
  bool recovers = false;            ///< upstream's failure need not reach downstream
  bool may_fail = false;            ///< it may fail by itself, as a timeout or a limit does
  bool endless = false;             ///< it need not end when its input has
  bool keeps_upstream = false;      ///< a cancel need not reach upstream
  bool brief = false;               ///< it takes or gives only a few elements, however long its input is
  const char* allocates = nullptr;  ///< what it must allocate as elements pass, such as "a vector"
};

/// `count`, or more than will ever come while a line is being made for the long stream.
int few(int count);

/// `few(count)` elements from 0, as a second input.
template <class T = Item>
Source<T> items(int count) {
  return source::iota(0, few(count)) | flow::map([](int x) { return T{x}; });
}

/// The operator under test between its input and its output.
using Under = std::function<Source<Done>(const Source<int>& input, const Token& token)>;
using SinkUnder = std::function<Runnable<>(const Source<int>& input, const Token& token)>;

void check_flow(const Under& under, const Traits& traits);
void check_source(const Under& under, const Traits& traits);
void check_sink(const SinkUnder& under, const Traits& traits);

template <class T>
Source<T> as(const Source<int>& input) {
  return input | flow::map([](int x) { return T{x}; });
}

struct ToDone {
  Done operator()(const auto& /*element*/) const { return {}; }
};

/// `source`, whose producer stays for as long as the stream does.
template <AnySource Src>
auto with_its_producer(Src source) {
  return source::from_materializer([source](Materializer& /*materializer*/) {
    const auto producer = std::make_shared<std::optional<MaterializedOf<Src>>>();
    return source.map_materialized([producer](auto handle) { return producer->emplace(handle), NotUsed{}; }) |
           flow::filter([producer](const auto& /*element*/) { return true; });
  });
}

template <AnySource Src>
Source<Done> observed(Src source) {
  return detail::compose(std::move(source).part(), flow::map(ToDone{}).part(), keep::none);
}

}  // namespace penstock::contract

// An expression with a comma outside all parentheses needs parentheses around it.
#define PENSTOCK_CONTRACT(check, name, stream, ...)                   \
  TEST(Contract, name) {                                              \
    check([]([[maybe_unused]] const Source<int>& input,               \
             [[maybe_unused]] const Token& token) { return stream; }, \
          Traits{__VA_ARGS__});                                       \
  }                                                                   \
  static_assert(true)
#define PENSTOCK_FLOW_CONTRACT(T, name, flow, ...) \
  PENSTOCK_CONTRACT(check_flow, name, observed(as<T>(input) | (flow)), __VA_ARGS__)
#define PENSTOCK_SINK_CONTRACT(T, name, sink, ...) \
  PENSTOCK_CONTRACT(check_sink, name, as<T>(input).to(sink), __VA_ARGS__)

#define FLOW_CONTRACT(name, ...) PENSTOCK_FLOW_CONTRACT(Item, flow_##name, __VA_ARGS__, )
#define COPYING_FLOW_CONTRACT(name, ...) PENSTOCK_FLOW_CONTRACT(CopyItem, flow_##name, __VA_ARGS__, )
#define SINK_CONTRACT(name, ...) PENSTOCK_SINK_CONTRACT(Item, sink_##name, __VA_ARGS__, )
#define COPYING_SINK_CONTRACT(name, ...) PENSTOCK_SINK_CONTRACT(CopyItem, sink_##name, __VA_ARGS__, )
#define PENSTOCK_SOURCE_CONTRACT(name, source, ...) \
  PENSTOCK_CONTRACT(check_source, name, observed(source), __VA_ARGS__)
#define SOURCE_CONTRACT(name, ...) PENSTOCK_SOURCE_CONTRACT(source_##name, __VA_ARGS__, )
