#pragma once

#include <penstock/core/operator.hpp>

#include <exception>

namespace penstock::detail {

template <class F>
concept ErrorHandler = std::invocable<F&, const std::exception&> || std::invocable<F&, std::exception_ptr>;

/// Calls a handler with the kind of argument that it takes. To one that takes a `std::exception`,
/// a throw of any other type appears as an `Error`.
template <ErrorHandler F>
auto call_with_error(F& handler, const std::exception_ptr& error) {
  if constexpr (std::invocable<F&, const std::exception&>) {
    try {
      std::rethrow_exception(error);
    } catch (const std::exception& e) {
      return handler(e);
    } catch (...) {
      return handler(static_cast<const std::exception&>(Error{describe(error)}));
    }
  } else {
    return handler(error);
  }
}

template <class In, class F>
struct DoOnError : Stage<In, In> {
  static constexpr bool stateless = true;

  F f;

  Ack push(In&& element, auto& next) { return next.push(std::move(element)); }
  void fail(const std::exception_ptr& error, auto& /*next*/) { call_with_error(f, error); }
};

}  // namespace penstock::detail

namespace penstock::flow {

/// Calls `f` when upstream fails, and passes the failure on. `f` takes a `const std::exception&`
/// or a `std::exception_ptr`.
///
///     source::iota(1, 3) | flow::do_on_error([](const std::exception& e) { std::cerr << e.what(); })
///     // 1 2
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Rx             doOnError
template <std::move_constructible F>
auto do_on_error(F f, Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(F)
  PENSTOCK_NEED("flow::do_on_error: the function must take a const std::exception& or a std::exception_ptr",
                detail::ErrorHandler<F>)
  return make<detail::DoOnError, F>({"flow::do_on_error", where}, std::move(f));
}

}  // namespace penstock::flow
