#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/errors.hpp>
#include <penstock/core/label.hpp>

#include <functional>
#include <mutex>
#include <ostream>
#include <ranges>
#include <sstream>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// Makes a probe's `change` under its lock and wakes its stage, which on virtual time then runs.
void tell_stage(std::mutex& mutex, const Waker& waker, const std::function<void()>& change);

}  // namespace penstock::detail

namespace penstock::testkit {

/// What a probe throws when the stream does something else than expected. Any test framework
/// reports it.
struct Unexpected : Error {
  Unexpected(const std::string& expected, const std::string& seen, const Where& where);
};

/// Waits up to five seconds for `condition`, and returns it. On a `VirtualRuntime` the streams run
/// meanwhile, and their clock stands still.
bool eventually(const std::function<bool()>& condition);

/// Gives the streams time to do what they are going to: all of it on a `VirtualRuntime`, and 50 ms
/// on a real one.
void let_settle();

/// A value as text for a message, as far as its type allows: `[1 2]` is a range, `(1,2)` a tuple and
/// `none` an empty optional. A byte is a number, as is an enum that has no `<<`.
template <class T>
std::string show(const T& value) {
  if constexpr (std::is_same_v<T, unsigned char> || std::is_same_v<T, signed char>) {
    return std::to_string(value);
  } else if constexpr (requires(std::ostream& out) { out << value; }) {
    std::ostringstream out;
    out << std::boolalpha << value;
    return out.str();
  } else if constexpr (std::is_enum_v<T>) {
    return std::to_string(static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (std::ranges::input_range<const T>) {
    std::string text;
    for (const auto& element : value) text += ' ' + show(element);
    return '[' + text.erase(0, 1) + ']';
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::string text;
    std::apply([&](const auto&... parts) { ((text += ',' + show(parts)), ...); }, value);
    return '(' + text.erase(0, 1) + ')';
  } else if constexpr (requires { value.has_value(), *value; }) {
    return value.has_value() ? show(*value) : "none";
  } else {
    return "an element";
  }
}

}  // namespace penstock::testkit
