#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/testkit/expectation.hpp>

#include <algorithm>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

namespace penstock::testkit {

/// The test's end of a stream: it asks for elements, and checks what comes. Each `expect` throws
/// `Unexpected`. An element that comes without demand fails the stream.
template <Element T>
class SinkProbe {
 public:
  /// Asks for `count` more elements.
  SinkProbe& request(std::size_t count) {
    return tell([&] { shared_->demand += std::min(count, ~shared_->demand); });
  }
  /// Stops the stream from downstream.
  SinkProbe& cancel() {
    return tell([&] { shared_->cancelled = true; });
  }

  /// The next element, which must have been requested.
  T next(Where where = Where::current()) {
    const auto lock = await_event();
    if (shared_->elements.empty()) throw Unexpected{"an element", seen(), where};
    return shared_->elements.pop();
  }

  /// This element next.
  SinkProbe& expect(const T& expected, Where where = Where::current()) {
    const T element = next(where);
    if (!(element == expected)) throw Unexpected{show(expected), show(element), where};
    return *this;
  }
  /// These elements next, in this order. More may follow.
  SinkProbe& expect_all(const std::vector<T>& expected, Where where = Where::current()) {
    for (const T& element : expected) expect(element, where);
    return *this;
  }

  /// No element, and no ending.
  SinkProbe& expect_nothing(Where where = Where::current()) {
    let_settle();
    const std::lock_guard lock{shared_->mutex};
    if (has_event()) throw Unexpected{"nothing", seen(), where};
    return *this;
  }

  /// Completion, with no element before it.
  SinkProbe& expect_complete(Where where = Where::current()) {
    const auto lock = await_event();
    if (!at_end() || shared_->error) throw Unexpected{"completion", seen(), where};
    return *this;
  }

  /// A failure of type `E` whose message contains `text`.
  template <class E = std::exception>
  SinkProbe& expect_failure(std::string_view text = "", Where where = Where::current()) {
    const auto lock = await_event();
    if (!at_end() || !shared_->error) throw Unexpected{"a failure", seen(), where};
    if (!holds<E>(shared_->error)) throw Unexpected{"a failure of another type", seen(), where};
    if (describe(shared_->error).find(text) == std::string::npos) {
      throw Unexpected{"a failure that says \"" + std::string{text} + '"', seen(), where};
    }
    return *this;
  }

  /// Whatever has come and not been looked at, once the stream has settled.
  std::vector<T> received() {
    let_settle();
    std::vector<T> all;
    const std::lock_guard lock{shared_->mutex};
    while (!shared_->elements.empty()) all.push_back(shared_->elements.pop());
    return all;
  }

  /// The stage behind `sink_probe`.
  struct End;

 private:
  struct Shared {
    std::mutex mutex;
    Fifo<T> elements;
    std::size_t demand = 0;
    bool cancelled = false;
    bool ended = false;
    std::exception_ptr error;
    Waker waker;
  };

  SinkProbe& tell(const std::function<void()>& change) {
    detail::tell_stage(shared_->mutex, shared_->waker, change);
    return *this;
  }

  /// Waits for an element or the ending, and gives the lock that the three functions below need.
  [[nodiscard]] std::unique_lock<std::mutex> await_event() const {
    eventually([this] {
      const std::lock_guard lock{shared_->mutex};
      return has_event();
    });
    return std::unique_lock{shared_->mutex};
  }

  [[nodiscard]] bool has_event() const { return !shared_->elements.empty() || shared_->ended; }
  [[nodiscard]] bool at_end() const { return shared_->elements.empty() && shared_->ended; }

  [[nodiscard]] std::string seen() const {
    if (!shared_->elements.empty()) return show(shared_->elements.front());
    if (!shared_->ended) return shared_->demand > 0 ? "nothing" : "nothing (call request first?)";
    return shared_->error ? "the failure \"" + describe(shared_->error) + '"' : "completion";
  }

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

template <Element T>
struct SinkProbe<T>::End : Stage<T, void> {
  static constexpr bool stateless = true;

  SinkProbe probe{};

  SinkProbe materialize(Materializer& /*materializer*/) { return probe; }

  void start(Context& context) {
    const std::lock_guard lock{probe.shared_->mutex};
    probe.shared_->waker = context.waker();
  }

  Ack ready(auto& /*next*/) {
    const std::lock_guard lock{probe.shared_->mutex};
    if (probe.shared_->cancelled) return Ack::stop;
    return probe.shared_->demand > 0 ? Ack::more : Ack::pause;
  }

  Ack push(T&& element, auto& next) {
    {
      const std::lock_guard lock{probe.shared_->mutex};
      if (probe.shared_->demand == 0) throw Error{"the probe was pushed an element without demand"};
      --probe.shared_->demand;
      probe.shared_->elements.push(std::move(element));
    }
    return ready(next);
  }

  void end(const std::exception_ptr& cause) {
    const std::lock_guard lock{probe.shared_->mutex};
    probe.shared_->ended = true;
    probe.shared_->error = cause;
    probe.shared_->waker = {};
  }
};

/// A sink whose materialized value is a `SinkProbe`.
template <Element T>
Sink<T, SinkProbe<T>> sink_probe(Where where = Where::current()) {
  const Blueprint stage{
      detail::stage_part<true, true, detail::Fixed<typename SinkProbe<T>::End>>({"sink_probe", where})};
  return stage.to(Blueprint{detail::ResultPart{}}, [](SinkProbe<T> probe, const Future<void>& ending) {
    ending.on_ready([](const Future<void>& ended) { (void)ended.error(); });  // the probe has it, not the log
    return probe;
  });
}

/// Runs `source` into a probe, and drops the source's own materialized value.
template <AnySource Src>
SinkProbe<ElementOf<Src>> probe(Engine& engine, const Src& source) {
  return source.to(sink_probe<ElementOf<Src>>(), keep::right).run(engine);
}

}  // namespace penstock::testkit
