#pragma once

#include <penstock/interop/reactive_sink.hpp>
#include <penstock/interop/reactive_source.hpp>

#include <memory>
#include <utility>

namespace penstock {

namespace detail {

template <class Make, class P = typename ResultOf<Make>::element_type>
struct ProcessorFlow : Stage<typename P::Input, typename P::Output> {
  using In = typename P::Input;
  static constexpr const char* stops_marks =
      "a processor does not tell which elements it still holds (call forgettable() on this part)";

  Make make;
  Outbound<In> outbound;  // destroyed after `inbound`, so the processor is cancelled before it is aborted
  Inbound<typename P::Output> inbound;

  ProcessorFlow(Make factory, std::optional<Count> buffer)
      : make(std::move(factory)), inbound(buffer, LateFailure::waits) {}

  void start(Context& context) {
    const std::shared_ptr<P> processor = std::invoke(make);
    require(processor != nullptr, "flow::from_processor needs a processor, and its function returned null");
    outbound.start(context);

    outbound.publisher()->subscribe(processor);
    processor->subscribe(inbound.subscriber());
  }
  static bool holding() { return true; }

  Ack ready(auto& next) { return inbound.emit(next) == Ack::stop ? Ack::stop : demand(next); }
  Ack push(In&& element, auto& next) {
    outbound.send(std::move(element));
    return demand(next);
  }

  Ack demand(auto& next) {
    const Ack answer = outbound.demand();
    if (answer != Ack::stop) return answer;
    if (outbound.breach()) return next.fail(outbound.breach());
    outbound.abort(nullptr);
    next.cancel_upstream();
    return Ack::pause;
  }

  void complete(auto& next) { outbound.complete(next.context()); }
  void fail(const std::exception_ptr& error, auto& next) {
    outbound.fail(error);
    next.recover();  // the processor passes it on, or recovers
  }
};

template <class In, class Out>
class StreamProcessor final : public reactive::Processor<In, Out> {
 public:
  StreamProcessor(std::shared_ptr<reactive::Subscriber<In>> in, std::shared_ptr<reactive::Publisher<Out>> out)
      : in_(std::move(in)), out_(std::move(out)) {}

  void on_subscribe(std::shared_ptr<reactive::Subscription> subscription) override {
    in_->on_subscribe(std::move(subscription));
  }
  void on_next(In element) override { in_->on_next(std::move(element)); }
  void on_error(std::exception_ptr error) override { in_->on_error(std::move(error)); }
  void on_complete() override { in_->on_complete(); }
  void subscribe(std::shared_ptr<reactive::Subscriber<Out>> subscriber) override {
    out_->subscribe(std::move(subscriber));
  }

 private:
  std::shared_ptr<reactive::Subscriber<In>> in_;
  std::shared_ptr<reactive::Publisher<Out>> out_;
};

}  // namespace detail

namespace flow {

/// Sends the elements through the Reactive Streams processor that `make()` returns for each run.
///
///     source::iota(1, 4) | flow::from_processor([&] {
///       return reactive::to_processor<int>(rt, flow::take(2));
///     })   // 1 2
///
/// Emits          what the processor sends
/// Backpressures  until the processor has requested
/// Completes      or fails as the processor does, which is told how upstream ended
/// Cancels        when downstream or the processor does
/// Holds          `buffer` elements, and what the processor holds
/// Pekko          Flow.fromProcessor
template <std::invocable Make>
  requires reactive::AnySubscriber<typename detail::ResultOf<Make>::element_type> &&
           reactive::AnyPublisher<typename detail::ResultOf<Make>::element_type>
auto from_processor(Make make, reactive::Options options = {}, Where where = Where::current()) {
  return Blueprint{detail::stage_part<true, true, detail::Fixed<detail::ProcessorFlow<Make>>>(
      {"flow::from_processor", where}, std::move(make), detail::buffer_of(options))};
}

}  // namespace flow

namespace reactive {

/// Runs `flow` as a `Processor<In, Out>` for one subscriber. As rule 4.2 demands, a failure of its
/// publisher does not wait behind buffered elements that find no demand: they are dropped.
///
///     source::iota(1, 4) | flow::from_processor([&] {
///       return reactive::to_processor<int>(rt, flow::take(1));
///     })   // 1
///
/// Holds          `buffer` elements, and what the flow holds
/// Pekko          Flow.toProcessor
template <Element In, AnyFlow F>
  requires std::same_as<MaterializedOf<F, In>, NotUsed>
std::shared_ptr<Processor<In, ElementOf<F, In>>> to_processor(Engine& engine, F flow, Options options = {},
                                                              Where where = Where::current()) {
  const auto input = source::make<detail::SubscriberSource<In>>(
      {"reactive::to_processor", where}, detail::buffer_of(options), detail::LateFailure::overtakes);
  auto [in, out] = (input | std::move(flow) | sink::as_publisher(where)).run(engine);
  return std::make_shared<detail::StreamProcessor<In, ElementOf<F, In>>>(std::move(in), std::move(out));
}

}  // namespace reactive
}  // namespace penstock
