#include <penstock/core/marks/mark_queue.hpp>

#include <penstock/core/fifo.hpp>
#include <penstock/core/protocol/link_base.hpp>

#include <mutex>
#include <utility>

namespace penstock::detail {

struct MarkQueue::State {
  std::mutex mutex;
  Fifo<std::pair<std::uint64_t, Mark>> marks;
};

MarkQueue::~MarkQueue() { delete state_.load(); }

void MarkQueue::add(std::uint64_t written, Mark mark) {
  if (!is_in_use()) state_ = new State;
  State& state = *state_;
  const std::lock_guard lock{state.mutex};
  state.marks.emplace(written, std::move(mark));
}

void MarkQueue::pass_due_on(std::uint64_t read, Context& reader) {
  State& state = *state_;
  for (;;) {
    std::unique_lock lock{state.mutex};
    if (state.marks.empty() || state.marks.front().first > read) return;
    auto [written, mark] = state.marks.pop();
    lock.unlock();
    if (written < read) mark.note_overtaken();
    static_cast<LinkBase&>(reader).take_mark(std::move(mark), nullptr);
  }
}

void MarkQueue::drop_all(const std::exception_ptr& cause) noexcept {
  if (!is_in_use()) return;
  State& state = *state_;
  std::unique_lock lock{state.mutex};
  auto marks = std::move(state.marks);
  lock.unlock();
  while (!marks.empty()) marks.pop().second.drop(cause);
}

}  // namespace penstock::detail
