#pragma once

#include <penstock/core/overflow.hpp>
#include <penstock/hot/detail/hub_stages.hpp>
#include <penstock/hot/detail/lossy.hpp>

#include <cstddef>
#include <memory>

namespace penstock {

/// What can go to many subscribers: each gets a copy.
template <class T>
concept SharedElement = Element<T> && Copyable<T>;

/// The subscribing side of a `Subject` or of what `publish` gives. Copies are the same source.
template <SharedElement T>
class HotSource {
 public:
  /// Each run subscribes before `run` returns, and gets every element from then on, and the ending
  /// after them. One that is made while a stream handles element n begins at n + 1. The slowest
  /// subscriber sets the pace.
  [[nodiscard]] auto source(Where where = Where::current()) const {
    return detail::hub_source({"a hot source", where}, hub_);
  }

  /// A subscriber that holds nobody back. It has a buffer of its own, and `overflow` says what becomes
  /// of an element that does not fit. Gives a `DropCount`.
  [[nodiscard]] auto source(Count buffer, Overflow overflow, Where where = Where::current()) const {
    require(buffer.value > 0, "a subscriber needs a buffer of at least 1");
    require(overflow != Overflow::backpressure, "for a subscriber that backpressures, use source()");
    return source::make<detail::FromHubLossily<T>>({"a hot source", where}, hub_, buffer.value, overflow);
  }

  /// A subscriber that holds nobody back, and gets the newest element whenever it asks and there is a
  /// new one. Gives a `DropCount`.
  [[nodiscard]] auto conflated(Where where = Where::current()) const {
    return source(1, Overflow::drop_head, where);
  }

  [[nodiscard]] std::size_t subscribers() const { return hub_->subscribers(); }

 protected:
  explicit HotSource(const HotOptions& options)
      : hub_(std::make_shared<detail::Hub<T>>(detail::Audience::live, options)) {}

  std::shared_ptr<detail::Hub<T>> hub_;
};

}  // namespace penstock
