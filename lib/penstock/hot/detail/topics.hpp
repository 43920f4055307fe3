#pragma once

// The subscribers of a playback, by the type of event. All of this is used by one thread at a time.

#include <penstock/core/engine/alarms.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/core/operator.hpp>

#include <memory>
#include <optional>
#include <typeindex>
#include <unordered_map>
#include <vector>

namespace penstock::detail {

/// One subscription, shared by its stage and its topic.
struct TopicListener {
  virtual ~TopicListener() = default;
  /// Puts a copy of the offered event at the end of the backlog.
  virtual void keep_offered() = 0;

  Chain* chain = nullptr;  ///< null once the stage has ended
  Waker waker;
  const void* offered = nullptr;
  std::size_t backlog = 0;
  bool listed_as_behind = false;
  std::optional<std::exception_ptr> ending;
};

using Topic = std::vector<std::shared_ptr<TopicListener>>;

class Topics {
 public:
  /// How the subscribers that have a backlog bear on the playback.
  struct Holdup {
    bool full = false;     ///< one can take no more
    bool outside = false;  ///< one may be waiting for something other than the playback
  };

  explicit Topics(std::size_t buffer) : buffer_(buffer) {}

  /// Makes `type` one that can be subscribed to.
  Topic& of(std::type_index type) { return topics_[type]; }
  void join(std::type_index type, std::shared_ptr<TopicListener> listener, Context& context);

  /// Takes the event through each subscriber's island, or else leaves it in that one's backlog.
  void deliver(Topic& topic, const void* event);
  /// Has every subscriber end after its backlog.
  void end(const std::exception_ptr& error);
  [[nodiscard]] const std::optional<std::exception_ptr>& ending() const { return ending_; }
  void clear();

  /// Whether `review` has nothing to do or to tell.
  [[nodiscard]] bool carefree() const { return behind_.empty() && !has_leavers_; }
  /// For when the queries are at rest. Fails a query that is full and can never take more.
  Holdup review(const Alarms& clock);

 private:
  [[nodiscard]] int wakers_of(const Run& run) const;

  std::size_t buffer_;
  std::unordered_map<std::type_index, Topic> topics_;
  std::vector<std::shared_ptr<TopicListener>> behind_;
  bool has_leavers_ = false;
  std::optional<std::exception_ptr> ending_;
};

/// Emits the events of one type.
template <class T>
class FromTopic : public Stage<void, T> {
 public:
  FromTopic(const Engine* playback, Topics* topics) : playback_(playback), topics_(topics) {}

  void materialize(Materializer& materializer) const {
    if (&materializer.engine() == playback_) return;
    throw Error{"a query on Playback::get must run on that playback: write query.run(playback)"};
  }
  void start(Context& context) { topics_->join(typeid(T), listener_, context); }
  void end(const std::exception_ptr& /*cause*/) {
    listener_->chain = nullptr;
    listener_->backlog = 0;
    listener_->waiting.clear();
  }

  Ack ready(auto& next) {
    Listener& self = *listener_;
    while (self.backlog != 0) {
      if (!next.wants() || !next.context().keep_going()) return Ack::pause;
      --self.backlog;
      next.push(self.waiting.pop());
    }
    if (self.offered != nullptr && next.wants()) {
      next.push(T(*static_cast<const T*>(std::exchange(self.offered, nullptr))));
    }
    return self.ending ? next.fail(*self.ending) : Ack::pause;
  }

 private:
  struct Listener final : TopicListener {
    void keep_offered() override { waiting.push(*static_cast<const T*>(offered)); }
    Fifo<T> waiting;
  };

  const Engine* playback_;
  Topics* topics_;
  std::shared_ptr<Listener> listener_ = std::make_shared<Listener>();
};

}  // namespace penstock::detail
