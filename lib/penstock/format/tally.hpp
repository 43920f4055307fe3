#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

namespace penstock {

/// Counts the bad records or late events that a stream was told to bear with, and keeps the reason
/// for the first. Copies share the count, and any thread may read it at any time.
class Tally {
 public:
  [[nodiscard]] std::uint64_t count() const { return shared_->count; }
  /// Empty while the count is 0.
  [[nodiscard]] std::string first() const {
    const std::lock_guard lock{shared_->mutex};
    return shared_->first;
  }

  /// Counts `count` more. `reason()` gives a string, and is called only for the first.
  void add(const auto& reason, std::uint64_t count = 1) const {
    if (shared_->count == 0) {
      const std::lock_guard lock{shared_->mutex};
      if (shared_->first.empty()) shared_->first = reason();
    }
    shared_->count += count;
  }

 private:
  struct Shared {
    std::atomic<std::uint64_t> count{0};
    std::mutex mutex;
    std::string first;
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace penstock
