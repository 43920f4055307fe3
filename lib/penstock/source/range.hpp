#pragma once

#include <penstock/core/operator.hpp>

#include <concepts>
#include <cstdint>
#include <iterator>
#include <utility>

namespace penstock::detail {

template <class T>
struct SteppedRange : Stage<void, T> {
  static constexpr bool never_waits = true;

  // It counts modulo 2^64, so that a range may end at the limit of its type.
  struct Counter {
    std::uint64_t value;
    std::uint64_t step;
    std::uint64_t last;
    bool done;

    T operator*() const { return static_cast<T>(value); }
    void operator++() {
      done = value == last;
      value += step;
    }
    bool operator==(std::default_sentinel_t /*end*/) const { return done; }
  };
  Counter at;

  SteppedRange(T first, T last, std::int64_t step) {
    const auto from = static_cast<std::uint64_t>(first);
    const auto to = static_cast<std::uint64_t>(last);
    const auto by = static_cast<std::uint64_t>(step);
    const std::uint64_t steps = step > 0 ? (to - from) / by : (from - to) / -by;
    at = {from, by, from + steps * by, step > 0 ? last < first : first < last};
  }

  PENSTOCK_INLINE Ack ready(auto& next) {
    next.push_each(at, std::default_sentinel);
    return at.done ? Ack::stop : Ack::pause;
  }

  void persist(Archive& archive) { archive(at.value, at.done); }
};

}  // namespace penstock::detail

namespace penstock::source {

/// Counts from `first` in steps of `step` as far as `last`, which unlike in `iota` is included.
/// A negative step counts down. It counts in the common type of the two bounds.
///
///     source::range(10, 1, -3)   // 10 7 4 1
///
/// Emits          the next number, on demand
/// Completes      with the last of them; at once if the step leads away from `last`
/// Holds          nothing
/// Pekko          Source.range
template <std::integral A, std::integral B>
auto range(A first, B last, std::int64_t step = 1, Where where = Where::current()) {
  using T = std::common_type_t<A, B>;
  require(step != 0, "source::range needs a step other than zero");
  require(std::is_signed_v<T> || (std::cmp_greater_equal(+first, 0) && std::cmp_greater_equal(+last, 0)),
          "source::range has a negative bound and an unsigned one; make both signed");
  return make<detail::SteppedRange<T>>({"source::range", where}, static_cast<T>(first), static_cast<T>(last),
                                       step);
}

}  // namespace penstock::source
