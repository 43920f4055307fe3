#pragma once

#include <penstock/core/operator.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <type_traits>

namespace penstock::detail {

template <class T>
using WideSum = std::common_type_t<
    T, std::conditional_t<std::floating_point<T>, double,
                          std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>>;

template <class In>
struct SumElements : Stage<In, WideSum<In>> {
  WideSum<In> total = 0;

  Ack push(In element, [[maybe_unused]] auto& next) {
    if constexpr (std::floating_point<In>) {
      total += element;
    } else if (__builtin_add_overflow(total, WideSum<In>{element}, &total)) [[unlikely]] {
      return next.fail(to_exception_ptr(std::overflow_error{"sink::sum: the sum does not fit in 64 bits"}));
    }
    return Ack::more;
  }
  void complete(auto& next) { next.push(total); }

  void persist(Archive& archive) { archive(total); }
};

template <class In, bool Aloud>
auto needs(Generic<SumElements>* /*stage*/) {
  PENSTOCK_NEED("sink::sum: the elements must be numbers; add others with sink::fold",
                std::is_arithmetic_v<In>)
  return Met{};
}

template <class In>
struct AverageElements : Stage<In, double> {
  long double total = 0;
  std::uint64_t count = 0;

  Ack push(In element, auto& /*next*/) {
    total += element;
    ++count;
    return Ack::more;
  }
  void complete(auto& next) {
    count > 0 ? next.push(static_cast<double>(total / count))
              : next.fail(no_result(*next.context().chain().run));
  }

  // A long double is not the same on all machines.
  void persist(Archive& archive) {
    auto most = static_cast<double>(total);
    auto rest = static_cast<double>(total - most);
    archive(most, rest, count);
    if (archive.restoring()) total = static_cast<long double>(most) + rest;
  }
};

template <class In, bool Aloud>
auto needs(Generic<AverageElements>* /*stage*/) {
  PENSTOCK_NEED("sink::average: the elements must be numbers", std::is_arithmetic_v<In>)
  return Met{};
}

}  // namespace penstock::detail

namespace penstock::sink {

/// Gives a `Future` of the sum of a stream of numbers, 0 if there is none. Integers are added in 64 bits,
/// and fail with `std::overflow_error` rather than wrap; a `float` is added as a `double`.
///
///     source::from({2'000'000'000, 2'000'000'000}) | sink::sum()   // 4000000000
///
/// Backpressures  never
/// Cancels        if the sum overflows
/// Holds          nothing
/// Rx             sum
inline auto sum(Where where = Where::current()) {
  return result_of(flow::make<detail::SumElements>({"sink::sum", where}));
}

/// Gives a `Future<double>` of the mean of a stream of numbers. It fails with `NoSuchElement` if there is
/// none.
///
///     source::from({1, 2}) | sink::average()   // 1.5
///
/// Backpressures  never
/// Cancels        never
/// Holds          nothing
/// Rx             average
inline auto average(Where where = Where::current()) {
  return result_of(flow::make<detail::AverageElements>({"sink::average", where}));
}

}  // namespace penstock::sink
