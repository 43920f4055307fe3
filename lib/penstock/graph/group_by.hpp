#pragma once

#include <penstock/core/stages/key.hpp>
#include <penstock/core/stages/key_map.hpp>
#include <penstock/graph/detail/splitter.hpp>
#include <penstock/graph/substream.hpp>

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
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
class GroupBy : public Splitter<In, Group<KeyFor<F, In>, In>> {
  using Key = KeyFor<F, In>;
  /// Without `reopen`, a key stays when its group has ended, with a feed that is not open.
  using Groups = KeyMap<Key, Feed<In>>;
  using Entry = typename Groups::value_type;

 public:
  GroupBy(Duration run_within, std::size_t most, bool reopen, F key_of)
      : GroupBy::Splitter(run_within), most_(most), reopen_(reopen), key_of_(std::move(key_of)) {
    news_->keep_within_a_run();
  }

  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    Key key = key_for(key_of_, element);
    const auto group = groups_.find(key);
    if (group == groups_.end() || !group->second.is_open() || group->second.room() != Ack::more ||
        !timers_are_done(next)) [[unlikely]] {
      if (group != groups_.end() && !group->second.is_open()) return Ack::more;
      held_.emplace(std::move(key), std::move(element));
    } else if (group->second.push(std::move(element))) [[likely]] {
      return Ack::more;
    }
    return next.apart([&](auto& own) { return ready(own, true); });
  }

  [[nodiscard]] std::size_t backlog() const { return !unread_.empty() ? unknown_backlog : held_ ? 1 : 0; }
  [[nodiscard]] bool holding() const {
    return held_ || !unread_.empty() || watch.waiting() || (reopen_ && open_ != 0);
  }

  [[gnu::noinline]] Ack ready(auto& next, bool after_push = false) {
    if (after_push) next.ask_again();
    while (next.ready() != Ack::stop && step(next)) next.ask_again();
    if (!watch.check(next)) return Ack::stop;
    if (held_ || !unread_.empty()) {
      watch.note_blocked(next.context());
      return Ack::pause;
    }
    if (watch.downstream_left() && open_ == 0) return watch.stop_for(cause_, next);
    return open_ == 0 ? next.ready() : Ack::more;
  }

  void complete(auto& next) { fail(nullptr, next); }
  void fail(const std::exception_ptr& error, auto& next) {
    ending_ = error;
    ready(next);
  }

 private:
  using GroupBy::Splitter::watch;

  /// A timer that went off while upstream was blocked may end the group, and the element then starts the
  /// next.
  PENSTOCK_INLINE bool timers_are_done(auto& next) const { return !reopen_ || next.context().has_time(); }

  /// Returns whether it has done something.
  bool step(auto& next) {
    if (const auto ended = news_->take(next.context(), [](void* /*any*/) { return true; })) {
      forget(*static_cast<Entry*>(*ended));
      return true;
    }
    if (const auto lost = news_->ending()) next.fail(*lost);
    if (!unread_.empty()) return start_anew(next);
    if (held_) return hand_over(next);
    if (!ending_ || std::exchange(told_, true)) return false;
    for (auto& [key, feed] : groups_) feed.is_open() ? feed.close(*ending_) : void();
    return true;
  }

  void forget(Entry& entry) {
    Feed<In> feed = std::move(entry.second);
    --open_;
    if (!cause_) cause_ = feed.cause();
    if (!reopen_) return;
    Fifo<In> unread = feed.take_unread();
    if (!unread.empty() && feed.line()->declined()) unread.drop_front();  // or it would start groups for ever
    unread.empty() ? void(groups_.erase(groups_.find(entry.first)))
                   : unread_.emplace(&entry, std::move(unread));
  }

  bool start_anew(auto& next) {
    if (!next.wants() && !watch.downstream_left()) return false;
    auto [entry, elements] = unread_.pop();
    if (!watch.downstream_left()) open(*entry, std::move(elements), next);
    return true;
  }

  bool hand_over(auto& next) {
    const auto group = groups_.find(held_->first);
    if (group != groups_.end() && group->second.is_open()) {
      // If it has been cancelled, the news is on its way.
      if (group->second.room() != Ack::more || !timers_are_done(next)) return false;
      group->second.push(std::move(held_->second));
    } else if (group == groups_.end() && !watch.downstream_left()) {
      if (groups_.size() == most_) return refuse_key(next);
      if (!next.wants()) return false;
      Fifo<In> first;
      first.push(std::move(held_->second));
      open(*groups_.try_emplace(std::move(held_->first)).first, std::move(first), next);
    }
    held_.reset();
    return true;
  }

  void open(Entry& entry, Fifo<In> elements, auto& next) {
    auto& [key, feed] = entry;
    Substream<In> source = feed.open();
    feed.line()->report_to(news_, &entry);
    if (reopen_) feed.line()->vouch_for_time();
    feed.start(next.context());
    ++open_;
    while (!elements.empty()) feed.push(elements.pop());
    if (told_) feed.close(*ending_);
    watch.emit(feed, Group<Key, In>{std::move(source), key}, next);
  }

  bool refuse_key(auto& next) {
    held_.reset();
    const auto error = std::make_exception_ptr(
        TooManySubstreams{next.context().name() + " met more than " + std::to_string(most_) +
                          " keys (raise its limit, or set reopen to forget the groups that have ended)"});
    if (next.context().supervise(error) == Directive::stop) next.fail(error);
    return true;
  }

  std::size_t most_;
  bool reopen_;
  bool told_ = false;  // the groups, of the ending
  F key_of_;
  Groups groups_;
  std::size_t open_ = 0;
  /// The entries of groups that have ended.
  std::shared_ptr<Channel<void*>> news_ = std::make_shared<Channel<void*>>("group_by", Bounds{most_});
  std::optional<std::pair<Key, In>> held_;
  Fifo<std::pair<Entry*, Fifo<In>>> unread_;  // what is to start the next group of a key
  std::optional<std::exception_ptr> ending_;
  std::exception_ptr cause_;  // the first for which a group was cancelled
};

template <class In, bool Aloud, class F>
auto needs(Generic<GroupBy, F>* /*stage*/) {
  PENSTOCK_NEED_KEY("flow::group_by", F, In)
  PENSTOCK_NEED("flow::group_by: the key must be copyable", Copyable<KeyFor<F, In>>)
  PENSTOCK_NEED("flow::group_by: the key needs an operator== and a std::hash, or else an operator<=>",
                Hashable<KeyFor<F, In>> || std::totally_ordered<KeyFor<F, In>>)
  return Met{};
}

}  // namespace detail

namespace flow {

struct GroupByOptions {
  bool reopen = false;  ///< a key whose group has ended is forgotten, and its next element starts a new group
  /// A group that is not run by then fails the stream.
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
