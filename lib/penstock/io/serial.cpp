#include <penstock/io/serial.hpp>

#include <penstock/core/backoff.hpp>
#include <penstock/core/log.hpp>
#include <penstock/guard/detail/device_news.hpp>
#include <penstock/io/detail/serial_dialogue.hpp>
#include <penstock/io/detail/serial_resource.hpp>

#include <memory>
#include <utility>

namespace penstock::detail {

/// Takes a guard's port from open to ready, through unplugs, to closed. All but `wake` and `hurry` run on the
/// guard's thread.
class SerialLifeCycle {
 public:
  static serial::Port unopened(const std::string& path, const serial::Options& options) {
    return serial::Port{std::make_unique<SerialDialogue>(path, options)};
  }

  /// Opens the port.
  explicit SerialLifeCycle(serial::Port& port)
      : dialogue_{*port.dialogue_}, backoff_{options().min_backoff, options().max_backoff, 0} {
    dialogue_.pass_lines_to(news_->lines);
    try {
      dialogue_.open();
    } catch (const serial::terminal::Absent& absent) {
      if (!options().reopen) throw;
      wire().close(absent.what());
      notice_unplug();
    }
  }

  [[nodiscard]] const std::shared_ptr<DeviceNews>& news() const { return news_; }

  void prepare(serial::Port& port) {
    connect(port, SerialWire::Wakes::no);
    if (phase_ != ConnectionState::connected) std::rethrow_exception(cause_);
    port.begin_exchange();
  }

  void idle(serial::Port& port) {
    if (wire().take_wake()) return;
    try {
      connect(port, SerialWire::Wakes::yes);
      if (phase_ == ConnectionState::connected) dialogue_.listen();
      if (phase_ == ConnectionState::disconnected) wire().rest(next_try_);
    } catch (const serial::Disconnected&) {  // the next call tells of it
    } catch (const Aborted&) {               // the guard is closing
    }
  }

  void wake() { wire().wake(); }
  void hurry() { dialogue_.hurry(); }

  void finish(serial::Port& port) {
    wire().resume();
    try {
      notice_unplug();
      dialogue_.pass_on_lines();
      dialogue_.end_exchange();
      if (phase_ == ConnectionState::connected && options().on_close) options().on_close(port);
    } catch (...) {
      log_message("on_close of " + port.path() + " failed: " + describe(std::current_exception()));
    }
    wire().close("its guard has ended");
    enter(ConnectionState::closed);
    news_->states.end(nullptr);
    news_->lines.end(nullptr);
  }

 private:
  [[nodiscard]] const serial::Options& options() const { return dialogue_.options(); }
  SerialWire& wire() { return dialogue_.wire(); }
  static TimePoint now() { return std::chrono::steady_clock::now(); }

  // Gets as far as it can without waiting for the time of the next try.
  void connect(serial::Port& port, SerialWire::Wakes wakes) {
    notice_unplug();
    if (phase_ == ConnectionState::disconnected && now() >= next_try_) reopen();
    if (phase_ != ConnectionState::connecting) return;
    try {
      if (!dialogue_.settle(wakes)) return;
      if (options().on_open) options().on_open(port);
      dialogue_.end_exchange();
      tries_ = 0;
      enter(ConnectionState::connected);
      if (was_away_) news_->reconnections.add();
    } catch (const Aborted&) {
      throw;
    } catch (...) {
      wire().close("it could not be made ready: " + describe(std::current_exception()));
      notice_unplug();
    }
  }

  void notice_unplug() {
    if (phase_ == ConnectionState::disconnected || wire().is_open()) return;
    enter(ConnectionState::disconnected, wire().loss());
    was_away_ = true;
    plan_next_try();
    dialogue_.pass_on_lines();
    if (!options().reopen) news_->lines.end(cause_);
  }

  void reopen() {
    try {
      dialogue_.open();
      enter(ConnectionState::connecting);
    } catch (const serial::terminal::Absent& absent) {
      tries_ = 0;  // to look for it disturbs nothing, and it is wanted as soon as it is back
      stay_disconnected(absent);
    } catch (const std::exception& error) {
      stay_disconnected(error);
    }
  }

  void stay_disconnected(const std::exception& error) {
    wire().close(error.what());
    cause_ = wire().loss();
    plan_next_try();
  }

  void plan_next_try() {
    next_try_ = options().reopen ? later(now(), backoff_.wait(tries_++)) : TimePoint::max();
  }

  void enter(ConnectionState::Phase phase, const std::exception_ptr& cause = nullptr) {
    phase_ = phase;
    cause_ = cause;
    news_->states.post({phase, cause});
  }

  SerialDialogue& dialogue_;
  Backoff backoff_;
  std::shared_ptr<DeviceNews> news_ = std::make_shared<DeviceNews>();
  ConnectionState::Phase phase_ = ConnectionState::connecting;
  std::exception_ptr cause_;
  std::size_t tries_ = 0;
  TimePoint next_try_{};
  bool was_away_ = false;
};

SerialResource serial_resource(const std::string& path, const serial::Options& options) {
  using serial::Port;
  Port opened = SerialLifeCycle::unopened(path, options);
  const auto life = std::make_shared<SerialLifeCycle>(opened);
  return {std::move(opened),
          {.prepare = [life](Port& port) { life->prepare(port); },
           .recover = &Port::abandon_exchange,
           .interrupt = &Port::interrupt,
           .idle = [life](Port& port) { life->idle(port); },
           .wake = [life](Port& /*port*/) { life->wake(); },
           .finish = [life](Port& port) { life->finish(port); },
           .hurry = [life](Port& /*port*/) { life->hurry(); }},
          life->news()};
}

}  // namespace penstock::detail

namespace penstock::serial {

Guard<Port> open(Engine& engine, const std::string& path, const Options& options) {
  auto [port, hooks, news] = detail::serial_resource(path, options);
  return {engine, std::move(port), std::move(hooks), std::move(news)};
}

Source<std::string> lines(const Guard<Port>& guard, const LinesOptions& options, Where where) {
  require(options.buffer.value > 0, "serial::lines needs a buffer of at least one line");
  require(options.overflow != Overflow::backpressure, "serial::lines cannot backpressure a device");
  return detail::listen_to(guard.handle(), guard.handle()->news().lines, {"serial::lines", where},
                           options.buffer.value, options.overflow);
}

}  // namespace penstock::serial
