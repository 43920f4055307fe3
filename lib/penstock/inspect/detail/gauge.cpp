#include <penstock/inspect/detail/gauge.hpp>

namespace penstock::detail::survey {
namespace {
constexpr std::uint64_t most_marks = 8192;
}

void Stopwatch::mark_every(std::uint64_t stride) {
  stride_ = stride;
  due_ = 1;
}

void Stopwatch::lead_to(Stopwatch& next, const std::atomic<std::uint64_t>* count_unless_same_number) {
  next_ = &next;
  next_count_ = count_unless_same_number;
}

void Stopwatch::pass(std::uint64_t number) {
  const std::lock_guard lock{mutex_};
  if (stride_ != 0) {
    due_.store(number / stride_ < most_marks ? number + stride_ : never, std::memory_order_relaxed);
    return hand_on({number, std::chrono::steady_clock::now()});
  }
  for (; !marks_.empty() && marks_.front().number <= number; marks_.pop_front())
    hand_on({number, marks_.front().began});
  due_.store(marks_.empty() ? never : marks_.front().number, std::memory_order_relaxed);
}

void Stopwatch::hand_on(const Mark& mark) {
  if (next_ == nullptr) return latencies_.push_back(std::chrono::steady_clock::now() - mark.began);
  next_->expect(
      {next_count_ != nullptr ? next_count_->load(std::memory_order_relaxed) + 1 : mark.number, mark.began});
}

void Stopwatch::expect(const Mark& mark) {
  const std::lock_guard lock{mutex_};
  marks_.push_back(mark);
  due_.store(marks_.front().number, std::memory_order_relaxed);
}

std::vector<Duration> Stopwatch::latencies() {
  const std::lock_guard lock{mutex_};
  return latencies_;
}

}  // namespace penstock::detail::survey
