#pragma once

#include <penstock/core/clock.hpp>
#include <penstock/core/fifo.hpp>

#include <optional>
#include <utility>

namespace penstock {

/// What a function of `flow::stateful_by_key` can do for its key. It is valid until the function returns.
template <class Key, class Out>
class KeyContext {
 public:
  KeyContext(const Key& own_key, TimePoint time, std::optional<TimePoint> own_timer, Fifo<Out>& output,
             bool has_ended)
      : key_(own_key), now_(time), timer_(own_timer), output_(output), has_ended_(has_ended) {}
  KeyContext(const KeyContext&) = delete;
  KeyContext& operator=(const KeyContext&) = delete;

  [[nodiscard]] const Key& key() const { return key_; }
  /// The time of the element, or of the timer, on the stream's clock.
  [[nodiscard]] TimePoint now() const { return now_; }
  /// Whether upstream has ended, so that this timer is the key's last.
  [[nodiscard]] bool has_ended() const { return has_ended_; }

  void emit(Out result) { output_.push(std::move(result)); }

  /// A key has one timer, so this replaces the one that is set.
  void set_timer(TimePoint time) { timer_ = time; }
  void cancel_timer() { timer_.reset(); }
  [[nodiscard]] std::optional<TimePoint> timer() const { return timer_; }

  /// Discards the key's state and its timer, once the function has returned.
  void forget() { is_forgotten_ = true; }
  [[nodiscard]] bool is_forgotten() const { return is_forgotten_; }

 private:
  const Key& key_;
  TimePoint now_;
  std::optional<TimePoint> timer_;
  Fifo<Out>& output_;
  bool has_ended_;
  bool is_forgotten_ = false;
};

}  // namespace penstock
