#pragma once

#include <penstock/core/stages/key.hpp>
#include <penstock/graph/detail/splitter.hpp>
#include <penstock/graph/substream.hpp>

#include <concepts>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

namespace penstock {

/// The substream of one key.
template <class Key, Element T>
struct Group : Substream<T> {
  Key key;
};

/// `group_by` met more keys than it was allowed.
struct TooManySubstreams : Error {
  using Error::Error;
};

namespace detail {

template <class In, class F>
  requires std::invocable<F&, const In&> && Copyable<KeyFor<F, In>> &&
           (Hashable<KeyFor<F, In>> || std::totally_ordered<KeyFor<F, In>>)
class GroupBy : public Splitter<In, Group<KeyFor<F, In>, In>> {
  using Key = KeyFor<F, In>;
  using Groups = std::conditional_t<Hashable<Key>, std::unordered_map<Key, Feed<In>, KeyHash<Key>>,
                                    std::map<Key, Feed<In>>>;

 public:
  GroupBy(Duration run_within, std::size_t most, bool reopen, F key_of)
      : GroupBy::Splitter(run_within), most_(most), reopen_(reopen), key_of_(std::move(key_of)) {}

  Ack push(In&& element, auto& next) {
    Key key = key_for(key_of_, element);
    auto group = groups_.find(key);
    is_new_ = group == groups_.end();
    if (is_new_) {
      if (watch.downstream_left()) return ready(next);
      make_room(next.context());
      group = groups_.try_emplace(std::move(key)).first;
    }
    if (Feed<In>& feed = group->second; feed.is_open() && feed.room() == Ack::more) [[likely]] {
      feed.push(std::move(element));
      next.ask_again();
      return demand(next);
    }
    target_ = &*group;
    held_.emplace(std::move(element));
    return ready(next);
  }

  [[nodiscard]] bool holding() const { return held_ || watch.waiting(); }

  Ack ready(auto& next) {
    if (held_) hand_over(next);
    return demand(next);
  }

  void complete(auto& next) { fail(nullptr, next); }
  void fail(const std::exception_ptr& error, auto& next) {
    ending_ = error;
    if (!held_) close_all();
    next.ask_again();
  }

 private:
  using GroupBy::Splitter::watch;

  PENSTOCK_INLINE Ack demand(auto& next) {
    if (!watch.check(next)) return Ack::stop;
    if (held_) {
      watch.note_blocked(next.context());
      return Ack::pause;
    }
    if (ending_) close_all();
    if (watch.downstream_left() && !any_is_read()) return watch.stop_for(any_cause(), next);
    return groups_.empty() ? next.ready() : Ack::more;
  }

  void hand_over(auto& next) {
    auto& [key, feed] = *target_;
    const Ack room = feed.is_open() ? feed.room() : Ack::stop;
    if (room == Ack::pause) return;
    if (room == Ack::more) {
      feed.push(take_held());
      next.ask_again();
    } else if (!(is_new_ || reopen_) || watch.downstream_left()) {
      feed.reset();
      held_.reset();
    } else if (next.wants()) {
      Substream<In> elements = feed.open();
      feed.start(next.context());
      feed.push(take_held());
      watch.emit(feed, Group<Key, In>{std::move(elements), key}, next);
    }
  }

  In take_held() {
    In element = std::move(*held_);
    held_.reset();
    return element;
  }

  static bool has_ended(Feed<In>& feed) { return !feed.is_open() || feed.room() == Ack::stop; }

  void make_room(const Context& context) {
    if (groups_.size() == most_ && reopen_) {
      for (auto at = groups_.begin(); at != groups_.end();) {
        at = has_ended(at->second) ? groups_.erase(at) : std::next(at);
      }
    }
    if (groups_.size() < most_) return;
    throw TooManySubstreams{context.name() + " met more than " + std::to_string(most_) +
                            " keys (raise its limit, or set reopen to forget the groups that have ended)"};
  }

  // No group is added once downstream has left, so each is passed over only once.
  bool any_is_read() {
    if (!first_read_) first_read_ = groups_.begin();
    while (*first_read_ != groups_.end() && has_ended((*first_read_)->second)) ++*first_read_;
    return *first_read_ != groups_.end();
  }

  [[nodiscard]] std::exception_ptr any_cause() const {
    for (const auto& [key, feed] : groups_) {
      if (feed.is_open() && feed.cause()) return feed.cause();
    }
    return nullptr;
  }

  void close_all() {
    for (auto& [key, feed] : groups_) {
      if (feed.is_open()) feed.close(*ending_);
    }
    ending_.reset();
  }

  std::size_t most_;
  bool reopen_;
  F key_of_;
  Groups groups_;
  std::optional<In> held_;
  typename Groups::value_type* target_ = nullptr;  // of `held_`
  bool is_new_ = false;
  std::optional<std::exception_ptr> ending_;  // that the groups have yet to be told
  std::optional<typename Groups::iterator> first_read_;
};

}  // namespace detail

namespace flow {

struct GroupByOptions {
  bool reopen = false;  ///< a key whose group has been cancelled is forgotten, and may start a new group
  Duration run_within = SubstreamOptions{}.run_within;
};

/// Emits a `Group` for each `key(element)`: a `Substream` of the elements that have it, with the key
/// in `.key`. Once a group is cancelled, later elements of its key are discarded. Key number
/// `most + 1` fails the stream with `TooManySubstreams`, and a group that is never run with
/// `SubstreamNotRun`.
///
///     source::iota(1, 6) | flow::group_by(2, [](int x) { return x % 2; }) |
///         flow::flat_map_merge(2, [](auto group) {
///           return group | flow::map([key = group.key](int x) { return key == 0 ? -x : x; });
///         })   // 1 -2 3 -4 5
///
/// Emits          a group, with the first element of its key
/// Backpressures  while an element waits for its group, or a new group for demand
/// Completes      when upstream does, and so do the groups; a failure reaches them all too
/// Cancels        when downstream and all groups have
/// Holds          `most` keys, and an element for each; 64 for a group that runs in another island
/// Pekko          groupBy
/// Rx             groupBy
template <std::move_constructible F>
auto group_by(Count most, F key, GroupByOptions options = {}, Where where = Where::current()) {
  require(most.value > 0, "flow::group_by needs room for at least 1 key");
  return detail::make_splitter<detail::GroupBy, F>({"flow::group_by", where}, options.run_within, most.value,
                                                   options.reopen, std::move(key));
}

}  // namespace flow
}  // namespace penstock
