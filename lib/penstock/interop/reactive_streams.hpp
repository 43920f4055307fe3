#pragma once

// The four interfaces of Reactive Streams 1.0.4. Numbers refer to the rules of that specification.

#include <penstock/core/elements.hpp>

#include <cstdint>
#include <exception>
#include <limits>
#include <memory>

namespace penstock::reactive {

/// A demand that never runs out (3.17).
inline constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max();

/// One subscriber's hold on a publisher.
class Subscription {
 public:
  virtual ~Subscription() = default;
  /// Allows `count` more elements. A count below one ends the subscription with `on_error` (3.9).
  virtual void request(std::int64_t count) noexcept = 0;
  /// Asks for no more signals, from any thread and any number of times (3.5).
  virtual void cancel() noexcept = 0;
};

/// Is told `on_subscribe`, then the elements that it requests, then at most one ending. The calls
/// never overlap (1.3), and throw only `std::invalid_argument`, for a null argument (2.13).
template <Element T>
class Subscriber {
 public:
  using Input = T;

  virtual ~Subscriber() = default;
  virtual void on_subscribe(std::shared_ptr<Subscription> subscription) = 0;
  virtual void on_next(T element) = 0;
  virtual void on_error(std::exception_ptr error) = 0;
  virtual void on_complete() = 0;
};

template <Element T>
class Publisher {
 public:
  using Output = T;

  virtual ~Publisher() = default;
  /// Throws `std::invalid_argument` for null. Any other refusal is `on_subscribe`, then `on_error` (1.9).
  virtual void subscribe(std::shared_ptr<Subscriber<T>> subscriber) = 0;
};

template <Element In, Element Out>
class Processor : public Subscriber<In>, public Publisher<Out> {};

template <class P>
concept AnyPublisher = std::derived_from<P, Publisher<typename P::Output>>;
template <class S>
concept AnySubscriber = std::derived_from<S, Subscriber<typename S::Input>>;

}  // namespace penstock::reactive
