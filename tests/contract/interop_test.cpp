#include <contract/contract.hpp>
#include <penstock/interop/reactive_flow.hpp>
#include <penstock/sink/queue.hpp>

namespace penstock::contract {
namespace {

/// Passes every signal straight on, once it has both its ends.
struct Relay final : reactive::Processor<Item, Item> {
  std::shared_ptr<reactive::Subscription> upstream;
  std::shared_ptr<reactive::Subscriber<Item>> downstream;

  void on_subscribe(std::shared_ptr<reactive::Subscription> given) override { upstream = std::move(given); }
  void subscribe(std::shared_ptr<reactive::Subscriber<Item>> subscriber) override {
    downstream = std::move(subscriber);
    downstream->on_subscribe(std::move(upstream));
  }
  void on_next(Item element) override { downstream->on_next(std::move(element)); }
  void on_error(std::exception_ptr error) override { downstream->on_error(error); }
  void on_complete() override { downstream->on_complete(); }
};

// The source and the sink adapters are each one half of this flow.
FLOW_CONTRACT(from_processor,
              flow::from_processor([token] { return std::make_shared<Relay>(); }, {.buffer = 2}));
SOURCE_CONTRACT(as_subscriber, with_its_producer(source::as_subscriber<Item>()), .endless = true,
                .brief = true);
SINK_CONTRACT(as_publisher, sink::as_publisher(), .brief = true);
SINK_CONTRACT(queue, sink::queue(), .brief = true);

}  // namespace
}  // namespace penstock::contract
