#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

namespace penstock {

/// How many elements a subscriber has lost by falling behind. Any thread may ask, at any time.
class DropCount {
 public:
  explicit DropCount(std::shared_ptr<const std::atomic<std::size_t>> count) : count_(std::move(count)) {}

  [[nodiscard]] std::size_t dropped() const { return *count_; }

 private:
  std::shared_ptr<const std::atomic<std::size_t>> count_;
};

}  // namespace penstock
