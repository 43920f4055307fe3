#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/hot/detail/deadlines.hpp>
#include <penstock/hot/detail/timed_keys.hpp>
#include <penstock/hot/key_context.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

namespace penstock::detail {

/// What becomes of the timers that are set when upstream completes.
enum class LastTimers : unsigned char {
  dropped,  ///< they emit nothing anyway
  once,     ///< they go off, and cannot be set again
  all,      ///< they go off until none is set
};

/// The stage under the joins and `stateful_by_key`: a state and a timer for each key. `Logic` has
///
///     using State, Out;
///     static constexpr LastTimers last_timers;
///     State initial();
///     void on_element(State&, In&&, KeyContext&);
///     void on_timer(State&, KeyContext&);
///     void restart();                          // optional: all keys have been forgotten
///     void restored(State&, Duration shift);   // optional: its times must be shifted
template <class In, class KeyOf, class Logic>
class KeyedStage : public Stage<In, typename Logic::Out> {
 public:
  static constexpr bool needs_checkpoints = true;

  template <class... Args>
  KeyedStage(KeyOf key_of, std::size_t max_keys, Args... args)
      : key_of_(std::move(key_of)), max_keys_(max_keys), logic_(std::move(args)...) {}

  [[nodiscard]] bool holding() const {
    return !output_.empty() || (Logic::last_timers != LastTimers::dropped && has_timer_to_come());
  }
  void complete(auto& next) {
    deadlines_.complete(next.context());
    keys_.settle();
  }
  void fail(const std::exception_ptr& /*error*/, auto& next) {
    deadlines_.fail(next.context());
    keys_.settle();
  }
  void restart() {
    keys_ = {};
    if constexpr (requires { logic_.restart(); }) logic_.restart();
  }

  PENSTOCK_INLINE Ack push(In&& element, auto& next) {
    const TimePoint now = next.context().now();
    Key key = key_for(key_of_, element);
    KeySearch search = keys_.find(key);
    // On real time an alarm may be late, but a key's timer still goes before its next element.
    for (; search.found() && keys_[search.id].is_due(now); search = keys_.find(key)) fire(search.id);

    bool has_first_timer = false;
    if (search.found()) {
      Own own{key, now, keys_[search.id].timer, output_, false};
      logic_.on_element(keys_[search.id].state, std::move(element), own);
      has_first_timer = update(search.id, own);
    } else {
      State state = logic_.initial();
      Own own{key, now, std::nullopt, output_, false};
      logic_.on_element(state, std::move(element), own);
      if (!own.is_forgotten())
        has_first_timer = add(search, key, {std::move(state), own.timer()}, next.context());
    }
    if (!emit_output(next)) return Ack::pause;
    return has_first_timer ? next.apart([&](auto& outlet) { return ready(outlet); }) : Ack::more;
  }

  template <class Next>
  [[gnu::noinline]] Ack ready(Next& next) {
    Context& context = next.context();
    while (emit_output(next)) {
      if (Logic::last_timers == LastTimers::dropped && deadlines_.upstream_has_ended()) return Ack::more;
      keys_.settle();
      if (!has_timer_to_come() || !deadlines_.has_come(keys_.first_deadline(), context)) return Ack::more;
      if (!context.keep_going()) break;
      try {
        fire(keys_.first());
      } catch (...) {
        const std::exception_ptr error = std::current_exception();
        const Directive directive = context.supervise(error);
        if (directive == Directive::stop) return next.fail(error);
        if (directive == Directive::restart) restart();
      }
    }
    return Ack::pause;
  }

  void persist(Archive& archive) {
    const Duration shift = shift_of_saved_times(archive);
    archive.by_key<Key, Entry>([&](auto put) { keys_.for_each(put); },
                               [&](Key&& key, Entry&& entry) {
                                 if (entry.timer) entry.timer = shifted(*entry.timer, shift);
                                 if constexpr (requires { &Logic::restored; })
                                   logic_.restored(entry.state, shift);
                                 const KeySearch search = keys_.find(key);
                                 keys_.schedule(keys_.add(search, std::move(key), std::move(entry)));
                               });
    archive.elements(output_);
  }

 private:
  using Key = KeyFor<KeyOf, In>;
  using State = typename Logic::State;
  using Out = typename Logic::Out;
  using Own = KeyContext<Key, Out>;

  struct Entry {
    State state;
    std::optional<TimePoint> timer;

    [[nodiscard]] std::optional<TimePoint> deadline() const { return timer; }
    [[nodiscard]] bool is_due(TimePoint now) const { return timer && *timer <= now; }
  };

  [[nodiscard]] bool has_timer_to_come() const {
    return keys_.has_deadlines() && deadlines_.will_come(keys_.first_deadline());
  }

  /// Returns whether all is out.
  PENSTOCK_INLINE bool emit_output(auto& next) {
    while (!output_.empty()) {
      if (!next.wants() || !next.context().keep_going()) return false;
      next.push(output_.pop());
    }
    return true;
  }

  // These two return whether the key's timer has become the first.
  [[gnu::noinline]] bool add(KeySearch search, const Key& key, Entry&& entry, const Context& context) {
    if (keys_.size() >= max_keys_) {
      throw BufferOverflow{context.name() + " has " + std::to_string(max_keys_) +
                           " keys already (raise max_keys, or have keys forgotten sooner)"};
    }
    return keys_.schedule(keys_.add(search, key, std::move(entry)));
  }
  bool update(KeyId id, const Own& own) {
    if (own.is_forgotten()) {
      keys_.remove(id);
      return false;
    }
    return std::exchange(keys_[id].timer, own.timer()) != own.timer() && keys_.schedule(id);
  }

  [[gnu::noinline]] void fire(KeyId id) {
    const TimePoint time = *std::exchange(keys_[id].timer, std::nullopt);
    const bool has_ended = deadlines_.upstream_has_ended();
    Own own{keys_.key(id), time, std::nullopt, output_, has_ended};
    logic_.on_timer(keys_[id].state, own);
    if (own.timer())
      own.set_timer(std::max(*own.timer(), later(time, Duration{1})));  // so that time moves on
    if (time == TimePoint::max() || (has_ended && Logic::last_timers == LastTimers::once)) own.forget();
    update(id, own);
  }

  KeyOf key_of_;
  std::size_t max_keys_;
  Logic logic_;
  TimedKeys<Key, Entry> keys_;
  Fifo<Out> output_;  // of one element or timer
  Deadlines deadlines_;
};

}  // namespace penstock::detail
