#pragma once

#include <penstock/core/channel/channel.hpp>
#include <penstock/core/operator.hpp>

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace penstock::detail {

/// Tells each stream that listens what a guard's thread has to say. It never makes that thread wait.
template <class T>
class Bulletin {
 public:
  class Reader;

  Bulletin() = default;
  /// One whose new listeners are first told the last thing that was said.
  explicit Bulletin(T first) : last_(std::move(first)) {}

  void post(const T& news) {
    const std::lock_guard lock{mutex_};
    if (last_) last_ = news;
    for (Channel<T>* listener : listeners_) listener->try_offer(T{news});
  }

  /// Null completes the listeners. The first call counts.
  void end(const std::exception_ptr& error) {
    const std::lock_guard lock{mutex_};
    if (!ending_) ending_ = error;
    for (Channel<T>* listener : listeners_) listener->close(error);
  }

  [[nodiscard]] bool has_listeners() const {
    const std::lock_guard lock{mutex_};
    return !listeners_.empty() && !ending_;
  }

 private:
  mutable std::mutex mutex_;
  std::list<Channel<T>*> listeners_;
  std::optional<T> last_;
  std::optional<std::exception_ptr> ending_;
};

/// The stage that reads a bulletin. It joins inside `run`, so it misses nothing said after that.
template <class T>
class Bulletin<T>::Reader : public FromChannel<T> {
 public:
  Reader(std::shared_ptr<Bulletin> bulletin, const char* name, std::size_t capacity, Overflow overflow)
      : FromChannel<T>(std::make_shared<Channel<T>>(name, Bounds{capacity}, overflow)),
        bulletin_(std::move(bulletin)) {}
  Reader(Reader&&) noexcept = default;
  ~Reader() {
    if (!bulletin_ || !place_) return;
    const std::lock_guard lock{bulletin_->mutex_};
    bulletin_->listeners_.erase(*place_);
  }

  void materialize(Materializer& /*materializer*/) {
    const std::lock_guard lock{bulletin_->mutex_};
    if (bulletin_->last_) this->channel_->put(T{*bulletin_->last_});
    if (bulletin_->ending_) this->channel_->close(*bulletin_->ending_);
    place_ = bulletin_->listeners_.insert(bulletin_->listeners_.end(), this->channel_.get());
  }

 private:
  std::shared_ptr<Bulletin> bulletin_;
  std::optional<typename std::list<Channel<T>*>::iterator> place_;
};

}  // namespace penstock::detail
