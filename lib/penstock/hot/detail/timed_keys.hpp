#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/hot/detail/key_table.hpp>
#include <penstock/hot/detail/time_queue.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace penstock::detail {

/// A `KeyTable` that knows which of its values has the earliest `deadline()`, an optional time.
///
/// To put a deadline off costs nothing. Its reminder stays in the queue, until it gets to the front.
template <class Key, class Value>
class TimedKeys {
 public:
  [[nodiscard]] std::size_t size() const { return table_.size(); }
  [[nodiscard]] PENSTOCK_INLINE KeySearch find(const Key& key) const { return table_.find(key); }
  [[nodiscard]] const Key& key(KeyId id) const { return table_.key(id); }
  Value& operator[](KeyId id) { return table_[id].value; }
  void for_each(auto f) const {
    table_.for_each([&](const Key& own_key, const Entry& entry) { f(own_key, entry.value); });
  }

  KeyId add(KeySearch search, Key own_key, Value value) {
    return table_.add(search, std::move(own_key), {std::move(value), std::nullopt, ++added_});
  }
  void remove(KeyId id) { table_.remove(id); }

  /// To be called when a value is new, or its deadline may be earlier than it was. Returns whether it is
  /// now the first.
  bool schedule(KeyId id) {
    Entry& entry = table_[id];
    const std::optional<TimePoint> deadline = entry.value.deadline();
    if (!deadline || (entry.reminder && *entry.reminder <= *deadline)) return false;
    if (reminders_.size() > 2 * size() + 64) drop_stale_reminders();
    const bool is_first = reminders_.empty() || *deadline < reminders_.first_time();
    entry.reminder = deadline;
    reminders_.push(*deadline, KeyId{id});
    return is_first;
  }

  /// Whether any value may have a deadline, and a time before which none has.
  [[nodiscard]] bool has_deadlines() const { return !reminders_.empty(); }
  [[nodiscard]] TimePoint first_deadline() const { return reminders_.first_time(); }

  /// Makes those two exact.
  void settle() {
    while (!reminders_.empty()) {
      const TimePoint time = reminders_.first_time();
      const KeyId id = reminders_.first();
      const bool stands = is_current(time, id);
      if (stands && table_[id].value.deadline() == time) return;
      reminders_.pop();
      if (!stands) continue;
      table_[id].reminder.reset();
      schedule(id);
    }
  }

  /// The entry with the first deadline, once settled. Where several have it, it is the oldest of them: the
  /// order of their reminders depends on when those were moved.
  KeyId first() {
    const TimePoint time = reminders_.first_time();
    if (std::exchange(ordered_at_, time) == time) return reminders_.first();
    tied_.clear();
    while (!reminders_.empty() && reminders_.first_time() == time) {
      if (const KeyId id = reminders_.pop(); is_current(time, id)) tied_.emplace_back(table_[id].serial, id);
    }
    std::ranges::sort(tied_);
    for (const auto& [serial, id] : tied_) reminders_.push(time, KeyId{id});
    settle();
    return reminders_.first();
  }

 private:
  struct Entry {
    Value value;
    std::optional<TimePoint> reminder;  // no later than its deadline
    std::uint64_t serial;
  };

  bool is_current(TimePoint time, KeyId id) { return table_.has(id) && table_[id].reminder == time; }

  // Those of entries that are gone would otherwise pile up behind a distant deadline.
  [[gnu::noinline]] void drop_stale_reminders() {
    while (!reminders_.empty()) reminders_.pop();
    ordered_at_.reset();
    for (KeyId id = table_.oldest(); id != no_key; id = table_.newer(id)) {
      if (table_[id].reminder) reminders_.push(*table_[id].reminder, KeyId{id});
    }
  }

  KeyTable<Key, Entry> table_;
  TimeQueue<KeyId> reminders_;
  std::uint64_t added_ = 0;
  std::optional<TimePoint> ordered_at_;
  std::vector<std::pair<std::uint64_t, KeyId>> tied_;
};

}  // namespace penstock::detail
