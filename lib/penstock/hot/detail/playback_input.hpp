#pragma once

#include <penstock/core/inner.hpp>
#include <penstock/hot/detail/from_topic.hpp>
#include <penstock/hot/playback_options.hpp>

#include <optional>
#include <typeindex>
#include <variant>
#include <vector>

namespace penstock::detail {

class Conductor;

/// An input, as far as it does not depend on the type of its events.
class PlaybackInput {
 public:
  PlaybackInput(Conductor& conductor, InputOptions input_options);
  virtual ~PlaybackInput();

  virtual void prepare(Materializer& materializer) = 0;
  virtual void start(Context& context) = 0;
  virtual void persist(Archive& archive) = 0;
  /// Plays events for as long as the conductor is free for them, and then keeps one. Throws its failure.
  virtual void poll() = 0;
  virtual void play_kept() = 0;
  /// Whether more may come, beyond the one that is kept.
  [[nodiscard]] virtual bool running() const = 0;
  /// Whether it only stopped to let others run.
  [[nodiscard]] virtual bool woken() const = 0;

  InputOptions options;
  std::optional<TimePoint> kept_time;
  std::optional<TimePoint> silent_since;  ///< on the host's clock
  bool idle = false;

 protected:
  /// An event has come. Returns whether it may be played at once; if not, it is to be kept.
  bool arrive(TimePoint time);
  /// Moves the clock to an event's time. Returns false if the event is to be skipped.
  bool admit(TimePoint time);
  /// Topics are numbered from 0, as they are added.
  void add_topic(std::type_index type);
  void deliver(std::size_t topic, const void* event);

 private:
  Conductor& conductor_;
  std::vector<Topic*> topics_;
};

template <class T>
inline constexpr bool has_alternatives = false;
template <class... Ts>
inline constexpr bool has_alternatives<std::variant<Ts...>> = true;

/// Its first topic is that of `T`, and those of a variant's alternatives follow.
template <class T, class F>
class PlaybackInputOf final : public PlaybackInput {
 public:
  PlaybackInputOf(Conductor& conductor, Source<T> source, F time_of, InputOptions input_options)
      : PlaybackInput(conductor, std::move(input_options)),
        source_(std::move(source)),
        time_of_(std::move(time_of)) {
    add_topic(typeid(T));
    if constexpr (has_alternatives<T>) add_alternatives(std::type_identity<T>{});
  }

  void prepare(Materializer& materializer) override { events_.prepare(materializer, source_); }
  void start(Context& context) override { events_.start(context, AtShutdown::cut_short); }
  void persist(Archive& archive) override {
    archive.elements(kept_);
    if (kept_ && archive.restoring()) kept_time = event_time(std::invoke(time_of_, std::as_const(*kept_)));
  }
  [[nodiscard]] bool running() const override { return events_.running() || events_.failure(); }
  [[nodiscard]] bool woken() const override { return events_.woken(); }

  void poll() override {
    events_.poll(kept_ ? Ack::pause : Ack::more, [this](T&& event) {
      const TimePoint time = event_time(std::invoke(time_of_, std::as_const(event)));
      if (arrive(time)) [[likely]] {
        play(event, time);
        return Ack::more;
      }
      kept_.emplace(std::move(event));
      kept_time = time;
      return Ack::pause;
    });
    if (!kept_ && events_.failure()) std::rethrow_exception(events_.failure());
  }

  void play_kept() override {
    if (kept_ && kept_time) play(*kept_, *kept_time);
    kept_.reset();
    kept_time.reset();
  }

 private:
  template <class... Ts>
  void add_alternatives(std::type_identity<std::variant<Ts...>> /*variant*/) {
    (add_topic(typeid(Ts)), ...);
  }

  void play(const T& event, TimePoint time) {
    if (!admit(time)) return;
    deliver(0, &event);
    if constexpr (has_alternatives<T>) {
      std::visit([this, topic = 1 + event.index()](const auto& held) { deliver(topic, &held); }, event);
    }
  }

  Source<T> source_;
  F time_of_;
  std::optional<T> kept_;
  Inner<Source<T>> events_;
};

}  // namespace penstock::detail
