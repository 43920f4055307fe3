#pragma once

#include <penstock/connect/detail/broker_thread.hpp>
#include <penstock/core/channel/any_channel.hpp>
#include <penstock/core/operator.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace penstock::detail {

/// Counts what a sink has been given and its broker has yet to confirm, in any order. The sink's stage adds
/// to it, and the client's thread confirms.
class Deliveries {
 public:
  struct Load {
    std::size_t elements = 0;
    std::size_t bytes = 0;
  };
  /// Tells the elements before a commit from those after it. Two rounds are enough, as one commit is
  /// outstanding at a time.
  using Round = std::size_t;
  static constexpr Round rounds = 2;

  explicit Deliveries(Load limit) : limit_(limit) {}

  // For the stage. Each question throws the client's failure, and has the stage woken when a no turns to yes.
  /// The round of the next element.
  [[nodiscard]] Round round() const { return round_; }
  /// Counts an element, before the client can confirm it. Returns whether another one fits.
  bool add(std::size_t bytes) {
    const std::lock_guard lock{mutex_};
    ++unconfirmed_[round_].elements;
    unconfirmed_[round_].bytes += bytes;
    return is_below(limit_);
  }
  /// A stage that has no room is woken when it has half, and so seldom.
  bool has_room(const Context& context) {
    return falls_below(limit_, {(limit_.elements + 1) / 2, (limit_.bytes + 1) / 2}, context);
  }
  bool all_confirmed(const Context& context) { return falls_below({1, 1}, {1, 1}, context); }

  /// Ready once all that has been added so far is confirmed.
  Future<void> commit() {
    const Promise<void> done;
    const std::lock_guard lock{mutex_};
    if (unconfirmed_[round_].elements == 0) {
      done.set();
    } else if (failure_) {
      done.fail(failure_);
    } else {
      commit_ = done;
      round_ = 1 - round_;
    }
    return done.future();
  }

  // For the client's thread.
  void confirm(Round round, Load load) {
    std::unique_lock lock{mutex_};
    unconfirmed_[round].elements -= load.elements;
    unconfirmed_[round].bytes -= load.bytes;
    const Waker waker = is_below(awaited_) ? stage_.take() : Waker{};
    const bool committed = unconfirmed_[1 - round_].elements == 0;
    const auto commit = committed ? std::exchange(commit_, std::nullopt) : std::nullopt;
    lock.unlock();
    if (commit) commit->set();
    waker.wake();
  }

  /// Nothing more will be confirmed. Null says that the sink has ended first.
  void end(const std::exception_ptr& error) noexcept {
    std::unique_lock lock{mutex_};
    failure_ = error ? error : failure<Aborted>("the sink ended before its broker had confirmed everything");
    const Waker waker = stage_.take();
    const auto commit = std::exchange(commit_, std::nullopt);
    lock.unlock();
    if (commit) commit->fail(failure_);
    waker.wake();
  }

 private:
  [[nodiscard]] bool is_below(Load level) const {
    return unconfirmed_[0].elements + unconfirmed_[1].elements < level.elements &&
           unconfirmed_[0].bytes + unconfirmed_[1].bytes < level.bytes;
  }

  bool falls_below(Load level, Load wake_at, const Context& context) {
    const std::lock_guard lock{mutex_};
    if (failure_) std::rethrow_exception(failure_);
    const bool waits = !is_below(level);
    awaited_ = waits ? wake_at : Load{};
    stage_.stand_by(context, waits);
    return !waits;
  }

  const Load limit_;
  std::mutex mutex_;
  std::array<Load, rounds> unconfirmed_{};
  Round round_ = 0;
  std::optional<Promise<void>> commit_;  // for the round that is over
  Load awaited_;                         // none, while only a failure is to wake the stage
  Waiter stage_;
  std::exception_ptr failure_;
};

/// The stage of a broker's sink, which at the end emits how many elements the broker has confirmed.
/// Its `Client` is made from the `Settings` and the stage's name, and has:
///
///     Deliveries& deliveries();
///     bool publish(T&&);                 // returns what `Deliveries::add` does; if it throws, nothing is
///     added void run();                        // on its own thread, until it is stopped or fails void
///     stop(std::exception_ptr);
template <class T, class Client>
class BrokerSink : public Stage<T, std::uint64_t> {
 public:
  static constexpr bool stateless = true;

  explicit BrokerSink(typename Client::Settings settings) : settings_(std::move(settings)) {}

  void start(Context& context) {
    client_ = std::make_shared<Client>(std::move(settings_), context.name());
    run_on_own_thread(context, client_);
  }
  void end(const std::exception_ptr& cause) {
    if (client_) client_->stop(cause);
  }

  Ack push(T&& element, auto& next) {
    const bool has_room = client_->publish(std::move(element));
    ++count_;
    return has_room ? Ack::more : ready(next);
  }
  Future<void> commit() { return client_->deliveries().commit(); }

  void complete(auto& /*next*/) { ending_.emplace(); }
  void fail(const std::exception_ptr& error, auto& /*next*/) { ending_ = error; }
  [[nodiscard]] bool holding() const { return ending_.has_value(); }

  Ack ready(auto& next) try {
    Deliveries& deliveries = client_->deliveries();
    if (!ending_) return deliveries.has_room(next.context()) ? Ack::more : Ack::pause;
    if (!deliveries.all_confirmed(next.context())) return Ack::pause;
    if (!*ending_) next.push(std::uint64_t{count_});
    return Ack::stop;
  } catch (...) {
    return next.fail(std::current_exception());  // or supervision might resume a sink that has no client
  }

 private:
  typename Client::Settings settings_;
  std::shared_ptr<Client> client_;
  std::uint64_t count_ = 0;
  std::optional<std::exception_ptr> ending_;  // upstream's
};

template <class T, class Client>
Sink<T, Future<std::uint64_t>> broker_sink(const Label& label, typename Client::Settings settings) {
  return sink::result_of(
      Blueprint{stage_part<true, true, Fixed<BrokerSink<T, Client>>>(label, std::move(settings))});
}

}  // namespace penstock::detail
