#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/stages/cursor.hpp>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <vector>

namespace penstock::detail {

/// `Held` is the range, or a `shared_ptr` to a constant one.
template <class Range, class Held>
struct From : Stage<void, std::ranges::range_value_t<Range>> {
  static constexpr bool never_waits = true;

  Held held;
  Cursor<Range> cursor{};
  std::uint64_t done_before = 0;  // by a save

  PENSTOCK_INLINE Ack ready(auto& next) {
    // Opening a range that can be read only once reads its first element.
    if (!cursor.is_open() && (std::ranges::forward_range<Range> || next.wants())) {
      cursor.open(range());
      if (done_before != 0) cursor.skip(done_before);
    }
    if (!cursor.is_open()) return Ack::pause;
    cursor.emit(next);
    return cursor.at_end() ? Ack::stop : Ack::pause;
  }

  Range& range() {
    if constexpr (std::is_const_v<Range>) {
      return *held;
    } else {
      return held;
    }
  }

  void persist(Archive& archive) {
    if constexpr (std::ranges::forward_range<Range> &&
                  (std::is_const_v<Range> || std::same_as<Range, Held>)) {
      if (cursor.is_open())
        done_before =
            static_cast<std::uint64_t>(std::ranges::distance(std::ranges::begin(range()), cursor.position()));
      archive(done_before);
    } else {
      archive.refuse("reads a range that cannot be read again");
    }
  }
};

}  // namespace penstock::detail

namespace penstock::source {

/// Emits the elements of any range. The blueprint keeps one copy of a container for all its runs;
/// of a view it keeps the view, so what that refers to must outlive them. A container of move-only
/// elements gives them away, and so runs once.
///
///     source::from(std::vector{1, 2, 3})   // 1 2 3
///
/// Emits          the next element, on demand
/// Completes      with the last of them
/// Holds          the range
/// Pekko          Source.from
/// Rx             from
template <std::ranges::input_range Range>
auto from(Range range, Where where = Where::current()) {
  const detail::Label label{"source::from", where};
  if constexpr (!std::ranges::view<Range> && Copyable<Range> && std::ranges::forward_range<const Range>) {
    auto shared = std::make_shared<const Range>(std::move(range));
    return make<detail::From<const Range, decltype(shared)>>(label, std::move(shared));
  } else {
    return make<detail::From<Range, Range>>(label, std::move(range));
  }
}

template <Copyable T>
auto from(std::initializer_list<T> elements, Where where = Where::current()) {
  return from(std::vector<T>(elements), where);
}

}  // namespace penstock::source
