#pragma once

// The stages that read from a hub and write to one.

#include <penstock/core/channel/any_channel.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/hot/detail/hub_feeder.hpp>
#include <penstock/hot/detail/hub_reader.hpp>

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace penstock::detail {

inline constexpr const char* hands_to_other_runs =
    "hands its elements to other runs, which acknowledge nothing (use sink::broadcast, or call forgettable() "
    "on this part)";

/// Emits the elements of a hub: copies, unless no other reader needs them.
template <class T, bool Sole = false>
class FromHub : public Stage<void, T> {
 public:
  static constexpr bool stateless = true;
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;  // the hub winds down instead
  static constexpr bool accepts = true;
  static constexpr bool supply_needs_run_at_rest = true;

  explicit FromHub(std::shared_ptr<Hub<T>> hub = nullptr) : hub_(std::move(hub)) {}

  void materialize(Materializer& materializer) {
    reader_ = std::make_unique<HubReader>(hub_, materializer.engine().clock());
    slots_ = hub_->slots();
  }
  void start(Context& context) { reader_->start(context); }
  void end(const std::exception_ptr& cause) { reader_->leave(cause); }

  Ack ready(auto& next) { return emit(next) ? next.fail(reader_->failure()) : Ack::pause; }
  [[nodiscard]] Supply supply() const { return reader_ ? reader_->supply() : Supply{}; }

 protected:
  /// Emits as far as there is demand and time. Returns whether only the ending is left.
  PENSTOCK_INLINE bool emit(auto& next) {
    do {
      const HubReader::Turn turn = reader_->begin_turn(next.wants());
      if (turn != HubReader::Turn::emit) return turn == HubReader::Turn::end;
      Cursor cursor{slots_, reader_.get(), reader_->next};
      next.push_each(cursor, HubPosition{reader_->limit});
      reader_->finish_turn(cursor.position);
    } while (next.ready() != Ack::stop && next.context().keep_going());
    return false;
  }

  std::shared_ptr<Hub<T>> hub_;
  std::unique_ptr<HubReader> reader_;

 private:
  /// Keeps the reader up to date, since any element may make another subscriber.
  struct Cursor {
    typename Hub<T>::Slots slots;
    HubReader* reader;
    HubPosition position;

    T operator*() const {
      reader->next = position;
      if constexpr (!Sole && !std::is_trivially_copyable_v<T>) {
        if (position >= reader->last_until) return std::as_const(slots[position]);
      }
      return std::move(slots[position]);
    }
    void operator++() { ++position; }
    bool operator==(HubPosition end) const { return position == end; }
    friend HubPosition operator-(HubPosition end, const Cursor& from) { return end - from.position; }
  };

  typename Hub<T>::Slots slots_{};
};

/// Writes to a hub. It can hold one element, since another writer may take the room that it saw.
template <class T>
class IntoHub : public Stage<T, void> {
 public:
  static constexpr const char* stops_marks = hands_to_other_runs;

  IntoHub(std::shared_ptr<Hub<T>> hub, HubFeeder::Role role)
      : hub_(std::move(hub)), feeder_(std::make_unique<HubFeeder>(hub_, role)) {}
  IntoHub(IntoHub&&) noexcept(std::is_nothrow_move_constructible_v<T>) = default;
  // A stage that never started is not told of its end.
  ~IntoHub() {
    if (!feeder_ || run_ == nullptr || context_ != nullptr) return;
    if (const std::exception_ptr cause = run_->cause()) feeder_->end(cause);
  }

  void materialize(Materializer& materializer) { run_ = &materializer.run(); }
  void start(Context& context) {
    context_ = &context;
    clock_ = &context.engine().clock();
  }
  void end(const std::exception_ptr& cause) { feeder_->end(true_ending(*context_, cause)); }

  PENSTOCK_INLINE Ack push(T&& element, auto& next) {
    if (hub_->write(element, clock_) == HubWrite::done) [[likely]] {
      return Ack::more;
    }
    held_.emplace(std::move(element));
    return ready(next);
  }

  [[nodiscard]] bool holding() const { return held_.has_value(); }

  Ack ready(auto& next) {
    for (;;) {
      const Ack room = feeder_->ready(*context_);
      if (room == Ack::stop) return next.fail(feeder_->refusal());
      if (room == Ack::pause || !held_) return room;
      if (hub_->write(*held_, clock_) == HubWrite::done) held_.reset();
    }
  }

 protected:
  std::shared_ptr<Hub<T>> hub_;

 private:
  std::unique_ptr<HubFeeder> feeder_;
  Run* run_ = nullptr;
  Context* context_ = nullptr;
  const Clock* clock_ = nullptr;
  std::optional<T> held_;
};

/// The hub as its producers hold it: it fails with `reason` when the last of them has gone.
template <class T>
std::shared_ptr<Hub<T>> producer_of(std::shared_ptr<Hub<T>> hub, const char* reason) {
  return handle_to(std::move(hub), [reason](AnyHub& left) { left.close(failure<Aborted>(reason)); });
}

template <class T>
auto hub_source(const Label& label, std::shared_ptr<Hub<T>> hub) {
  return source::make<FromHub<T>>(label, std::move(hub));
}

template <class T>
auto hub_sink(const Label& label, std::shared_ptr<Hub<T>> hub, HubFeeder::Role role) {
  return sink::result_of(Blueprint{stage_part<true, true, Fixed<IntoHub<T>>>(label, std::move(hub), role)});
}

}  // namespace penstock::detail
