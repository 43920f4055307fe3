#pragma once

#include <atomic>
#include <memory>
#include <utility>

namespace penstock {

namespace detail {
class Run;
struct WakeCell;
}  // namespace detail

/// Asks for a stage's `ready` to be called again. It may be copied, and used from any thread at any
/// time, even after the stream or its runtime has gone. A wake is a hint, never permission to push.
///
/// While a waker from `Context::waker` exists, its run is taken to be waiting for the outside
/// world, and so is not reported as deadlocked.
class Waker {
 public:
  /// All but a passive one keep their run from counting as deadlocked.
  enum class Kind : unsigned char { passive, outside, alarm };

  Waker() = default;
  Waker(std::shared_ptr<detail::WakeCell> cell, Kind kind) noexcept;
  Waker(const Waker& other) noexcept : Waker(other.cell_, other.kind_) {}
  Waker(Waker&& other) noexcept : cell_(std::move(other.cell_)), kind_(other.kind_) {}
  Waker& operator=(const Waker& from) { return *this = Waker(from); }
  Waker& operator=(Waker&& from) noexcept {
    Waker other(std::move(from));
    std::swap(cell_, other.cell_);
    std::swap(kind_, other.kind_);
    return *this;
  }
  ~Waker();

  /// Does nothing if the waker is empty.
  void wake() const noexcept;
  /// The same waker, as if from `Context::waker`.
  [[nodiscard]] Waker from_outside() const { return {cell_, Kind::outside}; }

  explicit operator bool() const { return cell_ != nullptr; }

 private:
  [[nodiscard]] std::atomic<int>& count() const;

  std::shared_ptr<detail::WakeCell> cell_;
  Kind kind_ = Kind::passive;
};

}  // namespace penstock
