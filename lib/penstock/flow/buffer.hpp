#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/overflow.hpp>
#include <penstock/core/stages/emit.hpp>

#include <cstddef>

namespace penstock::detail {

template <class In>
struct Buffer : Stage<In, In> {
  std::size_t capacity;
  Overflow overflow;
  Fifo<In> held{};

  [[nodiscard]] bool holding() const { return !held.empty(); }

  Ack ready(auto& next) {
    if (holding() && next.wants()) emit_oldest(held, next);
    return room();
  }

  Ack push(In&& element, auto& next) {
    if (next.wants()) {
      if (!holding()) return next.push(std::move(element)) == Ack::stop ? Ack::stop : Ack::more;
      emit_oldest(held, next);
    }
    if (held.size() < capacity || make_room(held, overflow)) {
      held.push(std::move(element));
    } else if (overflow == Overflow::fail) {
      return next.fail(overflow_of(next.context().name(), capacity));
    }
    return room();
  }

  [[nodiscard]] Ack room() const {
    return held.size() < capacity || overflow != Overflow::backpressure ? Ack::more : Ack::pause;
  }

  [[nodiscard]] std::size_t backlog() const {
    return overflow == Overflow::backpressure || held.empty() ? held.size() : unknown_backlog;
  }
  void persist(Archive& archive) { archive.elements(held); }
};

}  // namespace penstock::detail

namespace penstock::flow {

/// Reads up to `capacity` elements ahead of demand. `overflow` says what happens beyond that.
/// Upstream's failure follows the elements that wait here, whereas in Pekko it discards them.
///
///     source::iota(1, 4) | flow::buffer(2)   // 1 2 3
///
/// Emits          the oldest element, on demand
/// Backpressures  when it is full, and only with `Overflow::backpressure`
/// Completes      when upstream has, and it is empty; `Overflow::fail` fails at once when it overflows
/// Cancels        when downstream does
/// Holds          `capacity` elements
/// Pekko          buffer
/// Rx             onBackpressureBuffer
inline auto buffer(Count capacity, Overflow overflow = Overflow::backpressure,
                   Where where = Where::current()) {
  require(capacity.value > 0, "flow::buffer needs a capacity of at least 1");
  return make<detail::Buffer>({"flow::buffer", where}, capacity.value, overflow);
}

/// Reads one element ahead of demand, which is enough to start some cycles.
///
///     source::iota(1, 4) | flow::detach()   // 1 2 3
///
/// Emits          on demand
/// Backpressures  while it holds an element
/// Completes      when upstream has, and it is empty
/// Cancels        when downstream does
/// Holds          one element
/// Pekko          detach
inline auto detach(Where where = Where::current()) {
  return make<detail::Buffer>({"flow::detach", where}, std::size_t{1}, Overflow::backpressure);
}

}  // namespace penstock::flow
