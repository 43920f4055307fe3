#pragma once

#include <penstock/core/channel/channel.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/core/future.hpp>

#include <cstdint>
#include <list>
#include <memory>
#include <utility>

namespace penstock::detail {

/// Futures that a stage waits for, each with a tag, handed back in the order in which they become ready.
/// It leaves nothing on them when it goes.
template <class T, class Tag>
class AwaitedSet {
 public:
  using Tagged = std::pair<Future<T>, Tag>;

  void add(Future<T> future, Tag tag) {
    if (future.ready()) return finished_.emplace(std::move(future), std::move(tag));
    if (!news_) news_ = std::make_shared<Channel<Place>>("futures", Bounds{SIZE_MAX});
    List one;  // so that nothing is pending unless it is watched
    const auto place = one.insert(one.end(), {{future, std::move(tag)}});
    auto tell = Callback::of([news = news_, place] {
      try {
        news->put(Place{place});
      } catch (const std::bad_alloc&) {
        news->close(std::current_exception());
      }
    });
    pending_.splice(pending_.end(), one);
    place->watch = {future.outcome(), tell};
    if (tell) tell->call();
  }

  [[nodiscard]] std::size_t size() const { return finished_.size() + pending_.size(); }

  /// The one that `take` would give. If there is none, the stage is woken when there is.
  const Future<T>* poll(const Context& context) {
    while (!pending_.empty()) {
      const std::optional<Place> place = news_->take(context, [](Place /*any*/) { return true; });
      if (!place && news_->drained()) std::rethrow_exception(*news_->ending());
      if (!place) break;
      finished_.push(std::move((*place)->tagged));
      pending_.erase(*place);
    }
    return finished_.empty() ? nullptr : &finished_.front().first;
  }

  Tagged take() { return finished_.pop(); }

  /// Whether `poll` has seen all of them finish, and `test` holds for each.
  bool all_finished(auto test) const {
    for (std::size_t i = 0; pending_.empty() && i < finished_.size(); ++i) {
      if (!test(finished_[i].first)) return false;
    }
    return pending_.empty();
  }

 private:
  struct Pending {
    Tagged tagged;
    Subscription watch{};
  };
  using List = std::list<Pending, Recycling<Pending>>;
  using Place = typename List::iterator;

  std::shared_ptr<Channel<Place>> news_;
  List pending_;
  Fifo<Tagged> finished_;
};

}  // namespace penstock::detail
