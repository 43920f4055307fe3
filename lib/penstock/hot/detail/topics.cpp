#include <penstock/hot/detail/topics.hpp>

#include <penstock/core/scheduler/island.hpp>

#include <string>

namespace penstock::detail {

void join_topic(Topics& topics, std::type_index type, std::shared_ptr<TopicListener> listener,
                Context& context) {
  topics.join(type, std::move(listener), context);
}

void Topics::join(std::type_index type, std::shared_ptr<TopicListener> listener, Context& context) {
  const auto topic = topics_.find(type);
  if (topic == topics_.end()) {
    throw Error{"no input of the playback has the type of event that " + context.name() + " asks for"};
  }
  listener->ending = ending_;
  if (ending_) return;
  listener->chain = &context.chain();
  listener->run = context.chain().run;
  listener->waker = context.waker();
  ++wakers_[listener->run];
  if (topic->second.size() == topic->second.capacity()) has_leavers_ = true;  // look before it grows far
  listener->listed_as_behind = listener->backlog != 0;                        // from a save
  if (listener->listed_as_behind) behind_.push_back(listener);
  topic->second.push_back(std::move(listener));
}

void Topics::deliver(Topic& topic, const void* event) {
  // Those that join meanwhile begin with the next event.
  for (std::size_t i = 0, count = topic.size(); i < count; ++i) {
    TopicListener& listener = *topic[i];
    listener.offered = event;
    if (listener.chain != nullptr && listener.backlog == 0) {
      Island& island = *listener.chain->island;
      const bool is_wanted = listener.link != nullptr && listener.link->demand() == Ack::more;
      is_wanted ? island.visit([&] { listener.push_offered(listener); }) : island.visit(*listener.chain);
    }
    if (listener.offered == nullptr) [[likely]] {
      continue;
    }
    if (listener.chain == nullptr) {
      has_leavers_ = true;
    } else {
      listener.keep_offered();
      ++listener.backlog;
      if (!std::exchange(listener.listed_as_behind, true)) behind_.push_back(topic[i]);
    }
    listener.offered = nullptr;
  }
}

void Topics::end(const std::exception_ptr& error) {
  ending_ = error;
  wakers_.clear();
  for (const auto& [type, topic] : topics_) {
    for (const auto& listener : topic) {
      listener->offered = nullptr;
      listener->ending = error;
      std::exchange(listener->waker, {}).wake();
    }
  }
}

void Topics::clear() {
  end(std::make_exception_ptr(Aborted{}));
  behind_.clear();
  topics_.clear();
}

Topics::Holdup Topics::review() {
  if (std::exchange(has_leavers_, false)) forget_leavers();
  std::erase_if(behind_, [](const auto& listener) {
    listener->listed_as_behind = listener->backlog != 0;
    return !listener->listed_as_behind;
  });
  Holdup holdup;
  for (const auto& listener : behind_) {
    Run& run = *listener->chain->run;
    const int alarms = run.alarms;
    const bool outside = run.activity() > alarms + wakers_[&run];
    // Only a query that waits for the outside can be waited for without changing what it sees.
    const bool heavy = listener->ledger.full(listener->kept - listener->backlog) && outside;
    const bool full = listener->backlog >= buffer_ || heavy;
    if (full && !outside && alarms == 0) {
      run.abort(std::make_exception_ptr(
          Deadlock{"a query is " + std::to_string(buffer_) + " events behind, and waits for one that comes " +
                   "after them (raise the playback's buffer, or use flow::join_by_key)"}));
    }
    holdup = {holdup.full || full, holdup.outside || outside};
  }
  return holdup;
}

void Topics::forget_leavers() {
  for (auto& [type, topic] : topics_) {
    std::erase_if(topic, [this](const auto& listener) {
      if (listener->chain != nullptr) return false;
      if (listener->waker && --wakers_[listener->run] == 0) wakers_.erase(listener->run);
      return true;
    });
  }
}

}  // namespace penstock::detail
