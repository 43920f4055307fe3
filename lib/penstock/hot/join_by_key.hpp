#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/hot/detail/key_of.hpp>

#include <functional>
#include <optional>
#include <unordered_map>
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
  Count max_open = 1'000'000;
};

}  // namespace flow

namespace detail {

template <class In, class KeyOf, class IsBegin>
  requires HashableKeyOf<KeyOf, In> && std::predicate<IsBegin&, const In&>
class JoinByKey : public Stage<In, Joined<In>> {
 public:
  JoinByKey(KeyOf key_of, IsBegin is_begin, flow::JoinOptions options)
      : key_of_(std::move(key_of)), is_begin_(std::move(is_begin)), options_(options) {}

  [[nodiscard]] bool holding() const { return oldest_ != nullptr; }
  void complete(auto& /*next*/) { ended_ = true; }
  void fail(const std::exception_ptr& /*error*/, auto& /*next*/) { ended_ = true; }

  Ack push(In&& event, auto& next) {
    Key key = std::invoke(key_of_, std::as_const(event));
    if (std::invoke(is_begin_, std::as_const(event))) return begin(std::move(key), std::move(event), next);
    const auto found = open_.find(key);
    if (found == open_.end()) return next.push({JoinOutcome::no_begin, std::nullopt, std::move(event)});
    return next.push({JoinOutcome::matched, close(found), std::move(event)});
  }

  Ack ready(auto& next) {
    watching_ = holding();
    while (holding() && (ended_ || (timed() && next.context().reached(oldest_->second.deadline)))) {
      if (!next.wants() || !next.context().keep_going()) return Ack::pause;
      give_up_oldest(ended_ ? JoinOutcome::unfinished : JoinOutcome::timed_out, next);
      watching_ = holding();
    }
    return next.ready();
  }

 private:
  using Key = ResultOf<KeyOf, const In&>;
  struct Open;
  using Entry = std::pair<const Key, Open>;
  /// The entries are linked in the order in which they began, which is that of their deadlines.
  struct Open {
    std::optional<In> event;
    TimePoint deadline{};
    Entry* older = nullptr;
    Entry* newer = nullptr;
  };
  using Table = std::unordered_map<Key, Open>;
  static constexpr std::size_t most_spares = 64;

  [[nodiscard]] bool timed() const { return options_.timeout != Duration::max(); }

  Ack begin(Key&& key, In&& event, auto& next) {
    const auto [entry, is_new] = find_or_add(std::move(key));
    if (!is_new) next.push({JoinOutcome::replaced, unlink(entry->second), std::nullopt});
    Open& open = entry->second;
    open.event.emplace(std::move(event));
    if (timed()) open.deadline = later(next.context().now(), options_.timeout);
    open.newer = nullptr;
    open.older = std::exchange(newest_, entry);
    (open.older != nullptr ? open.older->second.newer : oldest_) = entry;
    if (open_.size() > options_.max_open.value) give_up_oldest(JoinOutcome::evicted, next);
    return watching_ ? next.ready() : ready(next);
  }

  std::pair<Entry*, bool> find_or_add(Key&& key) {
    if (spares_.empty()) {
      const auto [place, is_new] = open_.try_emplace(std::move(key));
      return {&*place, is_new};
    }
    spares_.back().key() = std::move(key);
    auto result = open_.insert(std::move(spares_.back()));
    spares_.pop_back();
    return {&*result.position, result.inserted};
  }

  std::optional<In> unlink(Open& open) {
    (open.older != nullptr ? open.older->second.newer : oldest_) = open.newer;
    (open.newer != nullptr ? open.newer->second.older : newest_) = open.older;
    return std::exchange(open.event, std::nullopt);
  }

  std::optional<In> close(typename Table::iterator place) {
    std::optional<In> event = unlink(place->second);
    auto node = open_.extract(place);
    if (spares_.size() < most_spares) spares_.push_back(std::move(node));
    return event;
  }

  void give_up_oldest(JoinOutcome outcome, auto& next) {
    next.push({outcome, close(open_.find(oldest_->first)), std::nullopt});
  }

  KeyOf key_of_;
  IsBegin is_begin_;
  flow::JoinOptions options_;
  Table open_;
  std::vector<typename Table::node_type> spares_;
  Entry* oldest_ = nullptr;
  Entry* newest_ = nullptr;
  bool watching_ = false;  // an alarm is set for the oldest deadline, or for an earlier one
  bool ended_ = false;
};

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
