#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/hot/detail/deadlines.hpp>
#include <penstock/hot/detail/key_table.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

namespace penstock {

enum class JoinOutcome : unsigned char {
  matched,
  no_begin,    ///< an end came, and no begin with its key was open
  timed_out,   ///< no end came within the timeout
  evicted,     ///< it was the oldest when `max_open` were open and another began
  replaced,    ///< another begin came with the same key
  unfinished,  ///< the stream ended first
};

/// A begin and its end, or one that was left without the other.
template <class Event>
struct Joined {
  JoinOutcome outcome;
  std::optional<Event> begin;
  std::optional<Event> end;

  [[nodiscard]] bool matched() const { return outcome == JoinOutcome::matched; }
};

namespace flow {

struct JoinOptions {
  Duration timeout = Duration::max();  ///< from a begin, on the stream's clock
  /// How many begins may wait for their ends. One more evicts the oldest.
  Count max_open = 1'000'000;
};

}  // namespace flow

namespace detail {

template <class In, class KeyOf, class IsBegin>
class JoinByKey : public Stage<In, Joined<In>> {
 public:
  static constexpr bool needs_checkpoints = true;

  JoinByKey(KeyOf key_of, IsBegin is_begin, flow::JoinOptions options)
      : key_of_(std::move(key_of)), is_begin_(std::move(is_begin)), options_(options) {}

  [[nodiscard]] bool holding() const { return open_.size() != 0; }
  void complete(auto& /*next*/) { ended_ = true; }
  void fail(const std::exception_ptr& /*error*/, auto& /*next*/) { ended_ = true; }

  Ack push(In&& event, auto& next) {
    Key key = key_for(key_of_, event);
    const bool begins = std::invoke(is_begin_, std::as_const(event));
    const auto search = open_.find(key);
    if (!begins) {
      if (!search.found()) return next.push({JoinOutcome::no_begin, std::nullopt, std::move(event)});
      return next.push({JoinOutcome::matched, close(search.id), std::move(event)});
    }
    if (search.found()) {
      give_up(search.id, JoinOutcome::replaced, next);
    } else if (open_.size() >= options_.max_open.value) {
      give_up(open_.oldest(), JoinOutcome::evicted, next);
    }
    const TimePoint deadline = timed() ? later(next.context().now(), options_.timeout) : TimePoint::max();
    open_.add(search, std::move(key), {std::move(event), deadline});
    return watching_ ? next.ready() : ready(next);
  }

  Ack ready(auto& next) {
    while (holding() && (ended_ || (timed() && next.context().reached(open_[open_.oldest()].deadline)))) {
      if (!next.wants() || !next.context().keep_going()) return Ack::pause;
      give_up(open_.oldest(), ended_ ? JoinOutcome::unfinished : JoinOutcome::timed_out, next);
    }
    watching_ = holding();
    return next.ready();
  }

  void persist(Archive& archive) {
    const Duration shift = shift_of_saved_times(archive);
    std::vector<std::pair<Key, Open>> saved;
    archive.by_key<Key, Open>(
        [&](auto put) { open_.for_each(put); },
        [&](Key&& key, Open&& open) { saved.emplace_back(std::move(key), std::move(open)); });
    // They may come from several shards.
    std::vector<std::pair<TimePoint, std::size_t>> order;
    for (const auto& [key, open] : saved) order.emplace_back(shifted(open.deadline, shift), order.size());
    std::ranges::sort(order);
    for (const auto& [deadline, index] : order) {
      auto& [key, open] = saved[index];
      const KeySearch search = open_.find(key);
      open_.add(search, std::move(key), {std::move(open.event), deadline});
    }
  }

 private:
  using Key = KeyFor<KeyOf, In>;
  struct Open {
    In event;
    TimePoint deadline;
  };

  [[nodiscard]] bool timed() const { return options_.timeout != Duration::max(); }

  std::optional<In> close(KeyId id) {
    std::optional<In> event{std::in_place, std::move(open_[id].event)};
    open_.remove(id);
    return event;
  }

  void give_up(KeyId id, JoinOutcome outcome, auto& next) { next.push({outcome, close(id), std::nullopt}); }

  KeyOf key_of_;
  IsBegin is_begin_;
  flow::JoinOptions options_;
  KeyTable<Key, Open> open_;  // the oldest has the earliest deadline
  bool watching_ = false;     // an alarm is set for the oldest deadline, or for an earlier one
  bool ended_ = false;
};

template <class In, bool Aloud, class KeyOf, class IsBegin>
auto needs(Generic<JoinByKey, KeyOf, IsBegin>* /*stage*/) {
  PENSTOCK_NEED_HASHED_KEY("flow::join_by_key", KeyOf, In)
  PENSTOCK_NEED_PREDICATE("flow::join_by_key", "`is_begin`", "(element)", IsBegin, const In&)
  return Met{};
}

}  // namespace detail

namespace flow {

/// Pairs each begin event with the next end event that has the same `key_of(event)`, in constant
/// time. Every event comes out in exactly one `Joined`, whose outcome says why if it is alone.
///
///     source::from(std::vector{1, 2, -2, -3}) |
///         flow::join_by_key([](int x) { return std::abs(x); }, [](int x) { return x > 0; }) |
///         flow::map([](Joined<int> joined) { return std::pair{joined.begin, joined.end}; })
///     // (2,-2) (none,-3) (1,none)
///
/// Emits          at each end, and for each begin that is given up
/// Backpressures  when downstream does
/// Completes      when upstream has, after the begins that are still open
/// Cancels        when downstream does
/// Holds          `max_open` begin events
template <std::move_constructible KeyOf, std::move_constructible IsBegin>
auto join_by_key(KeyOf key_of, IsBegin is_begin, JoinOptions options = {}, Where where = Where::current()) {
  require(options.timeout > Duration::zero(), "flow::join_by_key needs a timeout above zero");
  require(options.max_open.value > 0, "flow::join_by_key needs a max_open of at least 1");
  return make<detail::JoinByKey, KeyOf, IsBegin>({"flow::join_by_key", where}, std::move(key_of),
                                                 std::move(is_begin), options);
}

}  // namespace flow
}  // namespace penstock
