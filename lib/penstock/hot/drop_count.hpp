#pragma once

#include <penstock/core/channel/any_channel.hpp>

#include <cstddef>
#include <memory>
#include <utility>

namespace penstock {

/// How many elements a subscriber has lost by falling behind. Any thread may ask, at any time.
class DropCount {
 public:
  explicit DropCount(std::shared_ptr<detail::AnyChannel> channel) : channel_(std::move(channel)) {}

  [[nodiscard]] std::size_t dropped() const { return channel_->dropped(); }

 private:
  std::shared_ptr<detail::AnyChannel> channel_;
};

}  // namespace penstock
