#pragma once

#include <penstock/core/future/outcome.hpp>
#include <penstock/core/scheduler/run.hpp>

#include <exception>
#include <memory>
#include <utility>

namespace penstock {

template <class T>
class Future;

namespace detail {

/// The part of a promise that does not depend on its type.
class AnyPromise {
 public:
  AnyPromise(std::shared_ptr<Outcome> outcome, std::shared_ptr<Run> run);
  AnyPromise(const AnyPromise& other) : AnyPromise(other.outcome_, other.run_) {}
  AnyPromise(AnyPromise&&) noexcept = default;
  AnyPromise& operator=(AnyPromise other) noexcept {
    std::swap(outcome_, other.outcome_);
    std::swap(run_, other.run_);
    return *this;
  }
  ~AnyPromise();

  /// Fails the futures. Returns false if they were already settled.
  bool fail(const std::exception_ptr& error) const;

  /// Has `Future::cancel` call `producer`. Legal before the first future is handed out.
  void produced_by(std::weak_ptr<Producer> producer) const { outcome_->producer = std::move(producer); }
  /// Has `earlier` call `settle`, unless `Future::cancel` withdraws that first. Legal as `produced_by` is.
  void follow(std::shared_ptr<Outcome> earlier, Callback::Owned settle) const;

 protected:
  void publish() const noexcept;

  std::shared_ptr<Outcome> outcome_;
  std::shared_ptr<Run> run_;
};

}  // namespace detail

/// The writing end of a `Future`. Any copy may settle it, from any thread, and the first one wins.
/// When the last copy goes unsettled, the future fails as `Aborted`. A stage takes its promises
/// from `Materializer::promise`, which ties them to its run.
template <class T>
class Promise : public detail::AnyPromise {
 public:
  Promise() : AnyPromise(std::allocate_shared<detail::OutcomeOf<T>>(detail::Recycling<char>{}), nullptr) {}
  /// A place to assign a promise to.
  explicit Promise(std::nullptr_t) : AnyPromise(nullptr, nullptr) {}
  explicit Promise(const std::shared_ptr<detail::Run>& run)
      : AnyPromise(std::make_shared<detail::OutcomeOf<T>>(), run) {
    run->open_promise();
    produced_by(run);
  }

  [[nodiscard]] Future<T> future() const {
    return Future<T>{std::static_pointer_cast<detail::OutcomeOf<T>>(outcome_)};
  }

  /// Gives the futures their value; a `Promise<void>` takes none. Returns false if they were
  /// already settled.
  template <class... Args>
    requires(std::is_void_v<T> ? sizeof...(Args) == 0 : std::is_constructible_v<T, Args...>)
  bool set(Args&&... args) const {
    if (!outcome_->claim()) return false;
    if constexpr (!std::is_void_v<T>) {
      try {
        static_cast<detail::OutcomeOf<T>&>(*outcome_).value.emplace(std::forward<Args>(args)...);
      } catch (...) {
        outcome_->error = std::current_exception();
      }
    }
    publish();
    return true;
  }

  /// Settles the futures with what `compute()` returns or throws.
  void set_from(auto&& compute) const {
    try {
      if constexpr (std::is_void_v<T>) {
        compute();
        set();
      } else {
        set(compute());
      }
    } catch (...) {
      fail(std::current_exception());
    }
  }
};

}  // namespace penstock
