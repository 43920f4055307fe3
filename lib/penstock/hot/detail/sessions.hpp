#pragma once

#include <penstock/hot/aggregates.hpp>
#include <penstock/hot/detail/timed_keys.hpp>
#include <penstock/hot/detail/window_clock.hpp>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <utility>

namespace penstock::detail {

template <class State>
struct Session {
  TimePoint start;
  TimePoint end;
  State state;
};

/// The open sessions, by the stream's clock. A key has several while elements come out of order, and two of
/// them merge when an element closes the gap between them.
template <class In, class Key, class A>
class Sessions {
  using State = StateOf<A, In>;
  using Own = Session<State>;

 public:
  Sessions(Duration gap, std::size_t max_open) : gap_(gap), count_{max_open} {}

  [[nodiscard]] bool empty() const { return keys_.size() == 0; }
  /// It may be too early, until `settle` is called.
  [[nodiscard]] TimePoint first_end() const { return keys_.first_deadline(); }
  void settle() { keys_.settle(); }

  /// Returns whether `first_end` has become earlier.
  PENSTOCK_INLINE bool add(A& aggregate, TimePoint time, const Key& key, const In& element) {
    const KeySearch search = keys_.find(key);
    if (search.found()) [[likely]] {
      if (Own& latest = *keys_[search.id].latest; likely(time >= latest.start && time < latest.end)) {
        extend(aggregate, latest, time, element);
        return false;
      }
    }
    return add_elsewhere(aggregate, time, search, key, element);
  }

  /// Calls `emit(start, end, key, state)` for the session that ends first.
  void advance(auto emit) {
    const KeyId id = keys_.first();
    OfKey& own = keys_[id];
    Own& ended = own.first();
    emit(ended.start, ended.end, keys_.key(id), std::move(ended.state));
    --count_.now;
    if (!own.earlier) return keys_.remove(id);
    own.earlier->erase(own.earlier->begin());
    if (own.earlier->empty()) own.earlier.reset();
  }

  void persist(Archive& archive) {
    const Duration shift = shift_of_saved_times(archive);
    const auto save = [&](auto put) {
      keys_.for_each([&](const Key& key, const OfKey& own) {
        put(key, *own.latest);
        if (!own.earlier) return;
        for (const auto& [start, session] : *own.earlier) put(key, session);
      });
    };
    archive.by_key<Key, Own>(save, [&](Key&& key, Own&& saved) {
      open(keys_.find(key), key,
           {shifted(saved.start, shift), shifted(saved.end, shift), std::move(saved.state)});
    });
  }

 private:
  using ByStart = std::map<TimePoint, Own>;

  struct OfKey {
    std::optional<Own> latest;         // never empty, but a state need not be assignable
    std::unique_ptr<ByStart> earlier;  // null if there are none

    Own& first() { return earlier ? earlier->begin()->second : *latest; }
    std::optional<TimePoint> deadline() { return first().end; }
  };

  PENSTOCK_INLINE void extend(A& aggregate, Own& session, TimePoint time, const In& element) {
    detail::add_to(aggregate, session.state, element);
    session.end = std::max(session.end, later(time, gap_));
  }

  [[gnu::noinline]] bool add_elsewhere(A& aggregate, TimePoint time, KeySearch search, const Key& key,
                                       const In& element) {
    if constexpr (Aggregate<A, In>) {
      if (search.found() && join(aggregate, keys_[search.id], time, element)) return false;
    }
    count_.require_room();
    return open(search, key, {time, later(time, gap_), aggregate.start(element)});
  }

  /// Adds the element to the sessions that it touches, which are two at most. Returns false if there is none.
  bool join(A& aggregate, OfKey& own, TimePoint time, const In& element) {
    if (time >= own.latest->end) return false;
    Own* before = nullptr;
    Own* after = &*own.latest;
    if (own.earlier) {
      const auto next = own.earlier->upper_bound(time);
      if (next != own.earlier->end()) after = &next->second;
      if (next != own.earlier->begin() && time < std::prev(next)->second.end)
        before = &std::prev(next)->second;
    }
    const bool touches_after = later(time, gap_) > after->start;
    if (before == nullptr && !touches_after) return false;
    extend(aggregate, touches_after ? *after : *before, time, element);
    if (!touches_after) return true;
    if (before != nullptr) {
      aggregate.merge(after->state, std::as_const(before->state));
      time = before->start;
      own.earlier->erase(time);
      --count_.now;
    }
    begin_earlier(own, *after, time);
    return true;
  }

  static void begin_earlier(OfKey& own, Own& session, TimePoint start) {
    if (&session != &*own.latest) {
      auto node = own.earlier->extract(session.start);
      node.key() = start;
      own.earlier->insert(std::move(node));
    }
    session.start = start;
    if (own.earlier && own.earlier->empty()) own.earlier.reset();
  }

  /// The session touches no other of its key.
  bool open(KeySearch search, const Key& key, Own&& session) {
    if (!search.found()) {
      search.id = keys_.add(search, key, {std::move(session), nullptr});
    } else {
      OfKey& own = keys_[search.id];
      if (!own.earlier) own.earlier = std::make_unique<ByStart>();
      const bool is_latest = session.start > own.latest->start;
      Own& earlier = is_latest ? *own.latest : session;
      own.earlier->emplace(earlier.start, std::move(earlier));
      if (is_latest) own.latest.emplace(std::move(session));
    }
    ++count_.now;
    return keys_.schedule(search.id);
  }

  Duration gap_;
  OpenCount count_;
  TimedKeys<Key, OfKey> keys_;
};

}  // namespace penstock::detail
