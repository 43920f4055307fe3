#pragma once

#include <penstock/core/inner.hpp>
#include <penstock/hot/detail/conductor.hpp>

#include <array>
#include <variant>

namespace penstock::detail {

/// The topics of the alternatives of a variant; none for any other type.
template <class T>
struct AlternativeTopics {
  explicit AlternativeTopics(Topics& /*topics*/) {}
  static void deliver(Topics& /*topics*/, const T& /*event*/) {}
};
template <class... Ts>
struct AlternativeTopics<std::variant<Ts...>> {
  explicit AlternativeTopics(Topics& topics) : each{&topics.of(typeid(Ts))...} {}
  void deliver(Topics& topics, const std::variant<Ts...>& event) const {
    std::visit([&](const auto& held) { topics.deliver(*each[event.index()], &held); }, event);
  }

  std::array<Topic*, sizeof...(Ts)> each;
};

template <class T, class F>
class PlaybackInputOf final : public PlaybackInput {
 public:
  PlaybackInputOf(Conductor& conductor, Source<T> source, F time_of, InputOptions input_options)
      : PlaybackInput(std::move(input_options)),
        conductor_(conductor),
        source_(std::move(source)),
        time_of_(std::move(time_of)),
        topic_(conductor.topics().of(typeid(T))),
        alternatives_(conductor.topics()) {}

  void prepare(Materializer& materializer) override { events_.prepare(materializer, source_); }
  void start(Context& context) override { events_.start(context, AtShutdown::cut_short); }
  [[nodiscard]] bool running() const override { return events_.running() || events_.failure(); }
  [[nodiscard]] bool woken() const override { return events_.woken(); }

  void poll() override {
    events_.poll(kept_ ? Ack::pause : Ack::more, [this](T&& event) {
      const TimePoint time = event_time(std::invoke(time_of_, std::as_const(event)));
      silent_since.reset();
      if (conductor_.free_for(time)) [[likely]] {
        play(event, time);
        return Ack::more;
      }
      if (time == TimePoint::max()) throw Error{"the time of an event is the end of time"};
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
  void play(const T& event, TimePoint time) {
    if (!conductor_.admit(time, options.late)) return;
    conductor_.topics().deliver(topic_, &event);
    alternatives_.deliver(conductor_.topics(), event);
  }

  Conductor& conductor_;
  Source<T> source_;
  F time_of_;
  Topic& topic_;
  AlternativeTopics<T> alternatives_;
  std::optional<T> kept_;
  Inner<Source<T>> events_;
};

}  // namespace penstock::detail
