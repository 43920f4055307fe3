#pragma once

// The subscribers of a playback, by the type of event. All of this is used by one thread at a time.

#include <penstock/core/scheduler/alarms.hpp>
#include <penstock/hot/detail/from_topic.hpp>

#include <memory>
#include <optional>
#include <typeindex>
#include <unordered_map>
#include <vector>

namespace penstock::detail {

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
  Holdup review();

 private:
  void forget_leavers();

  std::size_t buffer_;
  std::unordered_map<std::type_index, Topic> topics_;
  std::unordered_map<const Run*, int> wakers_;  // how many of those in the topics belong to each run
  std::vector<std::shared_ptr<TopicListener>> behind_;
  bool has_leavers_ = false;
  std::optional<std::exception_ptr> ending_;
};

}  // namespace penstock::detail
