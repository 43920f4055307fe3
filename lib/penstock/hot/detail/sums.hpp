#pragma once

// Sums that do not depend on the order of their terms, and never wrap around.

#include <penstock/core/errors.hpp>

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>

namespace penstock::detail {

template <class T>
concept Summable = std::copyable<T> && requires(T& sum, const T& term) { sum += term; };

/// A sum, and what has been lost in rounding it.
template <std::floating_point T>
struct CompensatedSum {
  T rounded;
  T lost;
};

template <Summable T>
auto sum_of_one(const T& term) {
  if constexpr (std::floating_point<T>) {
    return CompensatedSum<std::common_type_t<T, double>>{term, 0};
  } else if constexpr (std::integral<T> && sizeof(T) < sizeof(std::int64_t)) {
    return std::int64_t{term};
  } else {
    return term;
  }
}

template <class T>
void add_sums(T& sum, const T& more) {
  if constexpr (std::integral<T>) {
    T total{};
    if (__builtin_add_overflow(sum, more, &total))
      throw Error{"a sum does not fit 64 bits (sum doubles instead)"};
    sum = total;
  } else {
    sum += more;
  }
}

// Knuth's two-sum gives the exact error of an addition.
template <class T>
void add_sums(CompensatedSum<T>& sum, const CompensatedSum<T>& more) {
  const T rounded = sum.rounded + more.rounded;
  const T added = rounded - sum.rounded;
  sum.lost += (sum.rounded - (rounded - added)) + (more.rounded - added) + more.lost;
  sum.rounded = rounded;
}

template <class T>
T total_of(const T& sum) {
  return sum;
}

template <class T>
T total_of(const CompensatedSum<T>& sum) {
  return std::isfinite(sum.rounded) ? sum.rounded + sum.lost : sum.rounded;
}

}  // namespace penstock::detail
