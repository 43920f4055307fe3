#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/support/spinning.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace penstock {

namespace detail {

template <class T>
struct NewestElement {
  BriefMutex mutex;
  std::optional<T> element;
};

template <class In>
struct KeepNewest : Stage<In, void> {
  static constexpr bool stateless = true;

  std::shared_ptr<NewestElement<In>> newest{};

  auto materialize(Materializer& /*materializer*/) { return newest = std::make_shared<NewestElement<In>>(); }
  Ack push(In&& element, auto& /*next*/) {
    const std::lock_guard lock{newest->mutex};
    newest->element.emplace(std::move(element));
    return Ack::more;
  }
};

template <class In, bool Aloud>
auto needs(Generic<KeepNewest>* /*stage*/) {
  PENSTOCK_NEED_COPYABLE("sink::latest", In)
  return Met{};
}

}  // namespace detail

/// The newest element of a running stream, for any thread. Dropping it leaves the stream running.
template <class T>
class Latest {
 public:
  Latest(std::shared_ptr<detail::NewestElement<T>> newest, Future<void> done)
      : newest_(std::move(newest)), done_(std::move(done)) {}

  /// Never waits for the stream. None until an element has come. Once the stream has failed or been
  /// cancelled it throws that, so that a value which is no longer kept up is not taken for a live one.
  [[nodiscard]] std::optional<T> get() const {
    if (done_.ready()) done_.get();
    const std::lock_guard lock{newest_->mutex};
    return newest_->element;
  }

  /// Ends with the stream, and can cancel it.
  [[nodiscard]] const Future<void>& done() const { return done_; }

 private:
  std::shared_ptr<detail::NewestElement<T>> newest_;
  Future<void> done_;
};

namespace sink {

/// Keeps the newest element, for a thread that looks when it likes, such as a display's. Gives a `Latest`.
///
///     [&] {
///       auto newest = (source::iota(1, 4) | sink::latest()).run(rt);
///       newest.done().get();
///       return *newest.get();
///     }()   // 3
///
/// Backpressures  never
/// Cancels        on `done().cancel()`
/// Holds          one element
inline auto latest(Where where = Where::current()) {
  const auto connect = []<class In>(std::shared_ptr<detail::NewestElement<In>> newest, Future<void> done) {
    return Latest<In>{std::move(newest), std::move(done)};
  };
  return flow::make<detail::KeepNewest>({"sink::latest", where}).to(Blueprint{detail::ResultPart{}}, connect);
}

}  // namespace sink
}  // namespace penstock
