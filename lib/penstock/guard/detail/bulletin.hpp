#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/overflow.hpp>

#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace penstock::detail {

/// Tells each stream that listens what a guard's thread has to say. It never makes that thread wait.
template <class T>
class Bulletin {
 public:
  struct Listener {
    std::size_t capacity;
    Overflow overflow;
    const char* name;
    Fifo<T> unread{};
    std::optional<std::exception_ptr> ending{};  // set once nothing more will be added
    Waker waker{};
  };

  Bulletin() = default;
  /// One whose new listeners are first told the last thing that was said.
  explicit Bulletin(T first) : last_(std::move(first)) {}

  void post(const T& news) {
    const std::lock_guard lock{mutex_};
    if (last_) last_ = news;
    for (Listener* listener : listeners_) tell(*listener, news);
  }

  /// Null completes the listeners. The first call counts.
  void end(const std::exception_ptr& error) {
    const std::lock_guard lock{mutex_};
    if (!ending_) ending_ = error;
    for (Listener* listener : std::exchange(listeners_, {})) {
      if (!listener->ending) listener->ending = error;
      listener->waker.wake();
    }
  }

  [[nodiscard]] bool has_listeners() const {
    const std::lock_guard lock{mutex_};
    return !listeners_.empty();
  }

  void join(Listener& listener) {
    const std::lock_guard lock{mutex_};
    if (last_) listener.unread.push(T{*last_});
    listener.ending = ending_;
    if (!ending_) listeners_.push_back(&listener);
  }

  void leave(Listener& listener) {
    const std::lock_guard lock{mutex_};
    std::erase(listeners_, &listener);
    if (!listener.ending) listener.ending.emplace();
  }

  /// To be held while a listener that has joined is used.
  [[nodiscard]] std::unique_lock<std::mutex> lock() const { return std::unique_lock{mutex_}; }

 private:
  static void tell(Listener& listener, const T& news) {
    if (listener.ending) return;
    if (listener.unread.size() < listener.capacity || make_room(listener.unread, listener.overflow)) {
      listener.unread.push(T{news});
    } else if (listener.overflow == Overflow::fail) {
      listener.ending = overflow_of(listener.name, listener.capacity);
    }
    if (listener.unread.size() == 1) listener.waker.wake();
  }

  mutable std::mutex mutex_;
  std::vector<Listener*> listeners_;
  std::optional<T> last_;
  std::optional<std::exception_ptr> ending_;
};

/// The stage that reads a bulletin. It joins inside `run`, so it misses nothing said after that.
template <class T>
class BulletinReader : public Stage<void, T> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;  // to hand on what it has been told

  BulletinReader(std::shared_ptr<Bulletin<T>> bulletin, const char* name, std::size_t capacity,
                 Overflow overflow)
      : bulletin_(std::move(bulletin)),
        listener_(std::make_unique<Listener>(Listener{capacity, overflow, name})) {}
  BulletinReader(BulletinReader&&) noexcept = default;
  ~BulletinReader() {
    if (listener_) bulletin_->leave(*listener_);
  }

  void materialize(Materializer& /*materializer*/) { bulletin_->join(*listener_); }
  void start(Context& context) {
    const auto lock = bulletin_->lock();
    listener_->waker = context.waker();
  }

  Ack ready(auto& next) {
    if (next.context().shutting_down(AtShutdown::complete)) bulletin_->leave(*listener_);
    do {
      auto lock = bulletin_->lock();
      if (listener_->unread.empty() && listener_->ending) {
        const std::exception_ptr error = *listener_->ending;
        lock.unlock();
        return error ? next.fail(error) : Ack::stop;
      }
      if (listener_->unread.empty() || !next.wants()) break;
      T news = listener_->unread.pop();
      lock.unlock();
      next.push(std::move(news));
    } while (next.context().keep_going());
    return Ack::pause;
  }

 private:
  using Listener = typename Bulletin<T>::Listener;

  std::shared_ptr<Bulletin<T>> bulletin_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace penstock::detail
