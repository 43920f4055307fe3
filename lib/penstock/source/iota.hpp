#pragma once

#include <penstock/core/operator.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>

namespace penstock::detail {

template <class T>
struct Iota : Stage<void, T> {
  static constexpr bool never_waits = true;

  struct Counter {
    T value;
    T operator*() const { return value; }
    void operator++() { ++value; }
    bool operator==(T other) const { return value == other; }
    friend std::uintmax_t operator-(T end, Counter from) {
      return static_cast<std::uintmax_t>(end) - static_cast<std::uintmax_t>(from.value);
    }
  };
  Counter at;
  T last;

  void persist(Archive& archive) {
    archive(at.value);
    at.value = std::min(at.value, last);
  }

  PENSTOCK_INLINE Ack ready(auto& next) {
    next.push_each(at, T{last});
    return at == last ? Ack::stop : Ack::pause;
  }
};

}  // namespace penstock::detail

namespace penstock::source {

/// Counts from `first` up to, but not including, `last`. It counts in the type that is named, as in
/// `iota<long>(0, 9)`, or else in the common type of the two, and refuses a bound that does not fit.
///
///     source::iota(1, 4)   // 1 2 3
///
/// Emits          the next number, on demand
/// Completes      with the last of them; at once if `last` is not above `first`
/// Holds          nothing
/// Rx             range
template <class Named = void, std::integral A, std::integral B>
  requires std::is_void_v<Named> || std::integral<Named>
auto iota(A first, B last, Where where = Where::current()) {
  using T = std::conditional_t<std::is_void_v<Named>, std::common_type_t<A, B>, Named>;
  const auto from = static_cast<T>(first);
  const auto to = static_cast<T>(last);
  require(std::cmp_equal(+from, +first) && std::cmp_equal(+to, +last),
          "a bound of source::iota does not fit the type it counts in; name a wider or a signed type");
  using S = detail::Iota<T>;
  return make<S>({"source::iota", where}, typename S::Counter{from}, std::max(from, to));
}

}  // namespace penstock::source
