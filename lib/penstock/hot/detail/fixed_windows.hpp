#pragma once

#include <penstock/hot/aggregates.hpp>
#include <penstock/hot/detail/open_panes.hpp>
#include <penstock/hot/detail/sliding_panes.hpp>
#include <penstock/hot/detail/window_clock.hpp>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

namespace penstock::detail {

/// A key's state in one pane.
template <class State>
struct SavedPane {
  TimePoint start;
  /// Of a day on which the clocks change. It is also set for one of 24 hours that the `WindowClock` has
  /// shifted.
  std::optional<TimePoint> end;
  std::optional<TimePoint> next_start;  ///< of the key's next sliding window, if some have come out
  State state;
};

/// The open windows of a fixed length, by the time of a `WindowClock`.
///
/// An element is added to its pane alone. When the first window of a pane ends, the pane is closed: a
/// tumbling window comes straight out of it, and for sliding ones each state goes to the `SlidingPanes`. A
/// fold cannot be merged, so each of its windows counts as a pane, and takes every element in it.
template <class In, class Key, class A>
class FixedWindows {
  using State = StateOf<A, In>;
  using Open = typename OpenPanes<Key, State>::Open;
  static constexpr bool merges = Aggregate<A, In>;

 public:
  FixedWindows(const Windows& windows, std::size_t max_open)
      : length_(windows.length()), step_(windows.step()), overlap_(windows.overlap()), count_{max_open} {}

  [[nodiscard]] bool empty() const { return open_.empty() && sliding_.empty(); }
  [[nodiscard]] TimePoint first_end() const {
    return !sliding_.empty() ? later(start_, length_) : open_.first().pane.first_end;
  }
  /// No element may be added before this time.
  [[nodiscard]] TimePoint closed_until() const { return closed_until_; }

  /// Says where the elements that are added from now on fall, until the next `advance`.
  void select(const Pane& pane) {
    if (merges || !overlap_) {
      selected_ = &open_[pane];
      return;
    }
    all_selected_.clear();
    for (TimePoint start = pane.first_start; start <= pane.start; start = later(start, step_)) {
      if (all_selected_.size() >= count_.most) throw_too_many_windows(count_.most);
      const TimePoint end = later(start, length_);
      all_selected_.push_back(&open_[Pane{start, end, start, end}]);
    }
  }

  PENSTOCK_INLINE void add(A& aggregate, const Key& key, const In& element) {
    if (merges || !overlap_) return add(aggregate, *selected_, key, element);
    for (Open* const open : all_selected_) add(aggregate, *open, key, element);
  }

  /// Does some of the work that is due at `first_end`. It calls `emit(start, end, key, state)` for windows,
  /// until that returns false.
  void advance(A& aggregate, auto emit) {
    const TimePoint end = first_end();
    closed_until_ = std::max(closed_until_, end);
    if constexpr (merges) {
      if (open_.empty() || open_.first().pane.first_end > end) return emit_sliding(aggregate, emit);
      if (overlap_) return close_some(aggregate, open_.first());
    }
    emit_pane(open_.first(), emit);
  }

  /// Closed panes are restored as open ones. They close again, but what has come out of them is passed over.
  void persist(Archive& archive, const Windows& windows) {
    archive(closed_until_);
    const auto each_in_order = [&](auto put) {
      for (KeyId id = sliding_.first_key(); id != no_key; id = sliding_.key_after(id))
        put(sliding_.key(id), {});
    };
    archive.by_key<Key, std::monostate>(
        each_in_order, [&](Key&& key, std::monostate /*nothing*/) { sliding_.keep_place(std::move(key)); });
    TimePoint earliest = TimePoint::max();
    DayCheck days{windows};
    const auto restore = [&](Key&& key, SavedPane<State>&& saved) {
      const TimePoint end = saved.end.value_or(later(saved.start, length_));
      if (saved.end != later(saved.start, length_)) days.require_fit(saved.start, end);
      const Pane pane =
          merges && overlap_ ? windows.pane_at(saved.start) : Pane{saved.start, end, saved.start, end};
      if (saved.next_start) pass_over(key, *saved.next_start);
      earliest = std::min(earliest, saved.next_start.value_or(pane.first_start));
      add_key(open_[pane], std::move(key), std::move(saved.state));
    };
    archive.by_key<Key, SavedPane<State>>([&](auto put) { save(put, days); }, restore);
    if (archive.restoring() && !resumes_.entries().empty()) first_resumes_ = earliest;
  }

 private:
  void save(auto& put, DayCheck& days) {
    open_.for_each([&](const Pane& pane, const Key& key, const State& state) {
      SavedPane<State> saved{pane.start, std::nullopt, std::nullopt, state};
      if (pane.first_end != later(pane.first_start, length_) || !days.fits(pane.start, pane.end))
        saved.end = pane.first_end;
      const TimePoint start = next_start(key, pane.first_start);
      if (start != pane.first_start) saved.next_start = start;
      put(key, saved);
    });
    std::vector<bool> is_out;  // by id, the keys whose window at `start_` has come out
    for (KeyId id = sliding_.first_key(); next_key_ != no_key && id != next_key_;
         id = sliding_.key_after(id)) {
      is_out.resize(std::max<std::size_t>(is_out.size(), id + 1));
      is_out[id] = true;
    }
    sliding_.for_each([&](TimePoint pane_start, KeyId id, const State& state) {
      const Key& key = sliding_.key(id);
      const TimePoint start =
          next_start(key, id < is_out.size() && is_out[id] ? later(start_, step_) : start_);
      if (start <= pane_start) put(key, SavedPane<State>{pane_start, std::nullopt, start, state});
    });
  }

  void pass_over(const Key& key, TimePoint until) {
    if (resumes_.find(key) == nullptr) resumes_.add(key, until);
    last_resumes_ = std::max(last_resumes_, until);
  }

  /// The first window of a key from `start` on that had not come out before the restore.
  [[nodiscard]] TimePoint next_start(const Key& key, TimePoint start) {
    const TimePoint* const resumes = start < last_resumes_ ? resumes_.find(key) : nullptr;
    return resumes != nullptr ? std::max(start, *resumes) : start;
  }

  PENSTOCK_INLINE void add(A& aggregate, Open& open, const Key& key, const In& element) {
    if (State* const state = open.states.find(key)) [[likely]] {
      return detail::add_to(aggregate, *state, element);
    }
    count_.require_room();
    add_key(open, key, aggregate.start(element));
  }

  [[gnu::noinline]] void add_key(Open& open, Key key, State state) {
    open.states.add(std::move(key), std::move(state));
    ++count_.now;
  }

  void emit_pane(Open& open, auto& emit) {
    auto& entries = open.states.entries();
    for (bool goes_on = true; goes_on && open.taken < entries.size(); --count_.now) {
      auto& [key, state] = entries[open.taken++];
      goes_on = emit(open.pane.first_start, open.pane.first_end, key, std::move(state));
    }
    if (open.taken == entries.size()) open_.drop_first();
  }

  void close_some(A& aggregate, Open& open) {
    auto& entries = open.states.entries();
    start_ = std::max(open.pane.first_start, first_resumes_);
    const std::size_t last = std::min(entries.size(), open.taken + 32);
    for (; open.taken < last; ++open.taken) {
      auto& [key, state] = entries[open.taken];
      sliding_.push(aggregate, open.pane.start, std::move(key), std::move(state));
    }
    if (open.taken == entries.size()) open_.drop_first();
  }

  /// Each key that has a closed pane has a window at `start_`.
  void emit_sliding(A& aggregate, auto& emit) {
    const TimePoint end = later(start_, length_);
    if (next_key_ == no_key) next_key_ = sliding_.first_key();
    for (bool goes_on = true; goes_on && next_key_ != no_key; next_key_ = sliding_.key_after(next_key_)) {
      const Key& key = sliding_.key(next_key_);
      if (!sliding_.has_state(next_key_) || next_start(key, start_) != start_) continue;
      goes_on = emit(start_, end, key, sliding_.total(aggregate, next_key_));
    }
    if (next_key_ != no_key) return;
    start_ = later(start_, step_);
    if (start_ >= last_resumes_ && !resumes_.entries().empty()) resumes_ = {};
    count_.now -= sliding_.drop_before(aggregate, start_);
  }

  Open* selected_ = nullptr;
  std::vector<Open*> all_selected_;  // for a fold whose windows overlap
  Duration length_;
  Duration step_;
  bool overlap_;
  OpenCount count_;
  OpenPanes<Key, State> open_;
  TimePoint closed_until_ = TimePoint::min();
  SlidingPanes<Key, State> sliding_;
  TimePoint start_;          // of the next sliding window to come out
  KeyId next_key_ = no_key;  // in that window, if some have come out
  // After a restore, the start of the next window of each key that has had some, and the range of those.
  PaneTable<Key, TimePoint> resumes_;
  TimePoint first_resumes_ = TimePoint::min();
  TimePoint last_resumes_ = TimePoint::min();
};

}  // namespace penstock::detail
