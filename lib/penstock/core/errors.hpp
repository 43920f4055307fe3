#pragma once

#include <concepts>
#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

namespace penstock {

/// The base of every error that Penstock itself raises.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The user cancelled the run or the task.
struct Cancelled : Error {
  explicit Cancelled(const std::string& message = "the stream was cancelled") : Error(message) {}
};

/// The run was cut short, usually because its runtime shut down.
struct Aborted : Error {
  explicit Aborted(const std::string& message = "the stream was aborted") : Error(message) {}
};

/// Every stage of the run waits for another, and nothing outside can wake one.
struct Deadlock : Error {
  using Error::Error;
};

/// An element was needed, and the stream completed without one.
struct NoSuchElement : Error {
  using Error::Error;
};

/// A bounded buffer was full, and was not allowed to backpressure or to drop.
struct BufferOverflow : Error {
  using Error::Error;
};

/// Bytes from another node, or from a disk, are not what they claim to be.
struct Malformed : Error {
  using Error::Error;
};

/// The message of an exception, whatever its type.
std::string describe(const std::exception_ptr& error);

/// Whether `error` holds an `E`, or something derived from it.
template <class E>
bool holds(const std::exception_ptr& error) {
  try {
    if (error) std::rethrow_exception(error);
    return false;
  } catch (const E&) {
    return true;
  } catch (...) {
    return false;
  }
}

namespace detail {
[[noreturn]] void throw_invalid_argument(const char* message);
}

/// Throws `std::invalid_argument` with `message` unless `condition` holds. Operators check their
/// arguments with it, so that a bad one is refused where the blueprint is written.
inline void require(bool condition, const char* message) {
  if (!condition) detail::throw_invalid_argument(message);
}

/// An exception, or a pointer to one.
template <class E>
concept Throwable = std::derived_from<E, std::exception> || std::same_as<E, std::exception_ptr>;

namespace detail {

template <Throwable E>
std::exception_ptr to_exception_ptr(E error) {
  if constexpr (std::same_as<E, std::exception_ptr>) {
    require(error != nullptr, "a failure needs an exception, and this std::exception_ptr is null");
    return error;
  } else {
    return std::make_exception_ptr(std::move(error));
  }
}

/// An `E` with `message`, or else the `std::bad_alloc` that making one threw.
template <class E>
std::exception_ptr failure(const char* message) noexcept {
  try {
    return std::make_exception_ptr(E{message});
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace detail

}  // namespace penstock
