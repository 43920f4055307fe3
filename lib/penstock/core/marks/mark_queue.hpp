#pragma once

#include <penstock/core/marks/mark.hpp>

#include <atomic>
#include <cstdint>
#include <exception>

namespace penstock {
class Context;
}

namespace penstock::detail {

/// The marks among the elements of a queue, each behind a count of writes. Its writer and its reader may be
/// on different threads. It is one pointer until a mark comes.
class MarkQueue {
 public:
  MarkQueue() = default;
  MarkQueue(const MarkQueue&) = delete;
  MarkQueue& operator=(const MarkQueue&) = delete;
  ~MarkQueue();

  void add(std::uint64_t written, Mark mark);
  [[nodiscard]] bool is_in_use() const { return state_.load() != nullptr; }
  /// Has the reader's link pass on those that follow no more than `read` elements.
  void pass_on(std::uint64_t read, Context& reader) {
    if (is_in_use()) pass_due_on(read, reader);
  }
  /// For when the reader has gone.
  void drop_all(const std::exception_ptr& cause) noexcept;

 private:
  struct State;

  void pass_due_on(std::uint64_t read, Context& reader);

  std::atomic<State*> state_{nullptr};
};

}  // namespace penstock::detail
