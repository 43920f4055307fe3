#pragma once

#include <penstock/core/elements.hpp>
#include <penstock/core/label.hpp>

#include <atomic>
#include <memory>
#include <utility>

namespace penstock::detail {

[[noreturn]] void throw_already_run(const Label& label);

/// A value in a blueprint, of which each run gets its own copy.
template <class T>
class Seed {
 public:
  explicit Seed(T value) : value_(std::move(value)) {}
  [[nodiscard]] T get(const Label& /*label*/) const { return value_; }

 private:
  T value_;
};

/// One that cannot be copied goes to the first run, and a second is refused.
template <class T>
  requires(!Copyable<T>)
class Seed<T> {
 public:
  explicit Seed(T value) : once_(std::make_shared<Once>(std::move(value))) {}
  [[nodiscard]] T get(const Label& label) const {
    if (once_->taken.exchange(true)) throw_already_run(label);
    return std::move(once_->value);
  }

 private:
  struct Once {
    explicit Once(T&& from) : value(std::move(from)) {}
    T value;
    std::atomic<bool> taken{false};
  };
  std::shared_ptr<Once> once_;
};

}  // namespace penstock::detail
