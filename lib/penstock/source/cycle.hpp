#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/cursor.hpp>

#include <initializer_list>
#include <iterator>
#include <memory>
#include <ranges>
#include <stdexcept>
#include <vector>

namespace penstock::detail {

template <class T>
struct RepeatValue : Stage<void, T> {
  static constexpr bool never_waits = true;

  static constexpr AtShutdown at_shutdown = AtShutdown::complete;
  struct Again {
    const T* value;
    const T& operator*() const { return *value; }
    void operator++() {}
    bool operator==(std::default_sentinel_t /*end*/) const { return false; }
  };
  T value;

  PENSTOCK_INLINE Ack ready(auto& next) {
    Again at{std::addressof(value)};
    return next.push_each(at, std::default_sentinel);
  }

  static void persist(Archive& /*archive*/) {}
};

template <class Range>
struct CycleRange : Stage<void, std::ranges::range_value_t<Range>> {
  static constexpr bool never_waits = true;

  static constexpr AtShutdown at_shutdown = AtShutdown::complete;
  std::shared_ptr<const Range> elements;
  Cursor<const Range> cursor{};

  PENSTOCK_INLINE Ack ready(auto& next) {
    if (!next.wants()) return Ack::pause;
    if (cursor.at_end()) cursor.open(*elements);
    if (cursor.at_end()) throw std::invalid_argument{"source::cycle has no elements to go through"};
    return cursor.emit(next);
  }

  void persist(Archive& archive) {
    auto done = static_cast<std::uint64_t>(
        cursor.is_open() ? std::ranges::distance(std::ranges::begin(*elements), cursor.position()) : 0);
    archive(done);
    if (!archive.restoring()) return;
    cursor.open(*elements);
    cursor.skip(done);
  }
};

}  // namespace penstock::detail

namespace penstock::source {

/// Emits copies of `value` without end. To run a source again and again, see `penstock::repeat`.
///
///     source::repeat(7) | flow::take(3)   // 7 7 7
///
/// Emits          a copy, on demand
/// Completes      when the runtime shuts down
/// Holds          the value
/// Pekko          Source.repeat
template <Copyable T>
auto repeat(T value, Where where = Where::current()) {
  return make<detail::RepeatValue<T>>({"source::repeat", where}, std::move(value));
}

/// Emits the elements of a range again and again. Unlike in Pekko, every run starts at the first.
///
///     source::cycle({1, 2, 3}) | flow::take(5)   // 1 2 3 1 2
///
/// Emits          the next element, on demand
/// Completes      when the runtime shuts down; fails with `std::invalid_argument` if the range is empty
/// Holds          the range
/// Pekko          Source.cycle
template <Copyable Range>
  requires std::ranges::forward_range<const Range>
auto cycle(Range elements, Where where = Where::current()) {
  return make<detail::CycleRange<Range>>({"source::cycle", where},
                                         std::make_shared<const Range>(std::move(elements)));
}

template <Copyable T>
auto cycle(std::initializer_list<T> elements, Where where = Where::current()) {
  return cycle(std::vector<T>(elements), where);
}

}  // namespace penstock::source
