#pragma once

#include <penstock/core/support/spinning.hpp>
#include <penstock/flow/do_finally.hpp>

#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>

namespace penstock {

/// What has passed a `flow::monitor` so far.
template <class T>
struct MonitorState {
  /// How many elements have passed.
  std::size_t count = 0;
  /// The last of them.
  std::optional<T> last{};
  /// Whether the stream has ended.
  bool ended = false;
  std::exception_ptr error{};  ///< as `watch_termination` would give it
};

namespace detail {

template <class T>
struct MonitorCell {
  BriefMutex mutex;
  MonitorState<T> state;
};

}  // namespace detail

/// Looks into a running stream, from any thread.
template <class T>
class FlowMonitor {
 public:
  explicit FlowMonitor(std::shared_ptr<detail::MonitorCell<T>> cell) : cell_(std::move(cell)) {}

  [[nodiscard]] MonitorState<T> state() const {
    const std::lock_guard lock{cell_->mutex};
    return cell_->state;
  }

 private:
  std::shared_ptr<detail::MonitorCell<T>> cell_;
};

namespace detail {

struct SettleOnEnding {
  Promise<void> promise{nullptr};

  void operator()(const std::exception_ptr& cause) const { cause ? promise.fail(cause) : promise.set(); }
};

template <class In>
struct WatchTermination : Finally<In, SettleOnEnding> {
  WatchTermination() : Finally<In, SettleOnEnding>(SettleOnEnding{}) {}

  Future<void> materialize(Materializer& materializer) {
    this->f_.promise = materializer.promise<void>();
    Finally<In, SettleOnEnding>::materialize(materializer);
    return this->f_.promise.future();
  }
};

template <class T>
struct NoteEnding {
  std::shared_ptr<MonitorCell<T>> cell = std::make_shared<MonitorCell<T>>();

  void operator()(const std::exception_ptr& cause) const {
    const std::lock_guard lock{cell->mutex};
    cell->state.ended = true;
    cell->state.error = cause;
  }
};

template <class In>
struct Monitored : Finally<In, NoteEnding<In>> {
  Monitored() : Finally<In, NoteEnding<In>>(NoteEnding<In>{}) {}

  FlowMonitor<In> materialize(Materializer& materializer) {
    Finally<In, NoteEnding<In>>::materialize(materializer);
    return FlowMonitor<In>{this->f_.cell};
  }
  Ack push(In&& element, auto& next) {
    {
      MonitorCell<In>& cell = *this->f_.cell;
      const std::lock_guard lock{cell.mutex};
      if constexpr (std::is_copy_assignable_v<In>) {
        cell.state.last = element;  // which reuses the memory of a string or a vector
      } else {
        cell.state.last.emplace(element);
      }
      ++cell.state.count;
    }
    return next.push(std::move(element));
  }
};

template <class In, bool Aloud>
auto needs(Generic<Monitored>* /*stage*/) {
  PENSTOCK_NEED_COPYABLE("flow::monitor", In)
  return Met{};
}

}  // namespace detail

namespace flow {

/// Gives a `Future<void>` of how the stream ends at this point. It succeeds when upstream completes or
/// downstream has had enough. It fails with the exception of a stage on either side, with `Cancelled`,
/// or with `Aborted` if shutdown cut the stream short.
///
///     source::iota(1, 9) | flow::watch_termination() | flow::take(2)   // 1 2
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          watchTermination
inline auto watch_termination(Where where = Where::current()) {
  return make<detail::WatchTermination>({"flow::watch_termination", where});
}

/// Gives a `FlowMonitor`, whose `state()` says how many elements have passed, which was the last, and
/// how the stream ended. Each element costs a lock and a copy.
///
///     source::iota(1, 3) | flow::monitor()   // 1 2
///
/// Emits          when upstream does
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          a copy of the last element
/// Pekko          monitor
inline auto monitor(Where where = Where::current()) {
  return make<detail::Monitored>({"flow::monitor", where});
}

}  // namespace flow
}  // namespace penstock
