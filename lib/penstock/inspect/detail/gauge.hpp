#pragma once

#include <penstock/core/ack.hpp>
#include <penstock/core/clock.hpp>

#include <atomic>
#include <cstdint>
#include <deque>
#include <limits>
#include <mutex>
#include <vector>

namespace penstock::detail::survey {

/// What is going on between two stages.
enum class Traffic : unsigned char {
  wanted = static_cast<unsigned char>(Ack::more),
  paused = static_cast<unsigned char>(Ack::pause),
  ended = static_cast<unsigned char>(Ack::stop),
  passing,  // downstream has been called, and has not yet answered
};

/// Follows some elements from gauge to gauge, by their numbers, and notes how long they took.
class Stopwatch {
 public:
  /// Makes this the first on a path: it marks every `stride`th element, up to a few thousand.
  void mark_every(std::uint64_t stride);
  /// Marks go on to the element of the same number at `next`, or else to the first that comes there.
  void lead_to(Stopwatch& next, const std::atomic<std::uint64_t>* count_unless_same_number);

  [[nodiscard]] bool is_due(std::uint64_t number) const {
    return number >= due_.load(std::memory_order_relaxed);
  }
  void pass(std::uint64_t number);
  /// At the last on a path.
  [[nodiscard]] std::vector<Duration> latencies();

 private:
  struct Mark {
    std::uint64_t number;
    TimePoint began;
  };
  static constexpr std::uint64_t never = std::numeric_limits<std::uint64_t>::max();

  void expect(const Mark& mark);
  void hand_on(const Mark& mark);

  std::atomic<std::uint64_t> due_{never};
  std::uint64_t stride_ = 0;
  Stopwatch* next_ = nullptr;
  const std::atomic<std::uint64_t>* next_count_ = nullptr;
  std::mutex mutex_;
  std::deque<Mark> marks_;
  std::vector<Duration> latencies_;
};

/// What a tap writes, for any thread to read.
struct alignas(64) Gauge {
  std::atomic<std::uint64_t> count{0};
  std::atomic<Traffic> traffic{Traffic::wanted};
  Stopwatch stopwatch;
};

/// The stage that an actor is in.
struct alignas(64) Position {
  static constexpr std::uint32_t nowhere = std::numeric_limits<std::uint32_t>::max();
  std::atomic<std::uint32_t> stage{nowhere};
};

}  // namespace penstock::detail::survey
