#include <penstock/remote/detail/shards.hpp>

#include <penstock/flow/concat.hpp>
#include <penstock/flow/filter.hpp>
#include <penstock/flow/map.hpp>
#include <penstock/graph/also_to.hpp>
#include <penstock/hot/by_key.hpp>
#include <penstock/remote/detail/offers.hpp>

namespace penstock::remote::detail {
namespace {

struct ItsOwnShard {
  std::size_t operator()(const Encoded& element, std::size_t /*shards*/) const { return element.shard; }
};

struct RemoteShards {
  template <class In>
  using Out = Encoded;

  [[nodiscard]] std::size_t count() const { return addresses.size(); }
  template <class In>
  [[nodiscard]] auto make(std::size_t index, bool on_event_time) const {
    Target own = target;
    own.address = addresses[index];
    own.request.pace = on_event_time ? Pace::event_time : Pace::live;
    const auto hop = std::make_shared<Hop>(std::make_shared<const Target>(std::move(own)), nullptr);
    return flow_of<Call<TimedElement, TimedElement>>(label, hop);
  }

  penstock::detail::Label label;
  Target target;
  std::vector<std::string> addresses;
};

Source<TimedElement> results_of(const Flow<Encoded, Encoded>& flow, const Served& served) {
  return received<TimedElement>(served) |
         penstock::detail::as_shard(client_label, flow, served.pace == Pace::event_time);
}

}  // namespace

Flow<Encoded, Encoded> shards_at(const penstock::detail::Label& label, const Target& target,
                                 const std::vector<std::string>& addresses) {
  if (addresses.empty() || addresses.size() > penstock::detail::most_shards) {
    throw std::invalid_argument{describe(label, nullptr) + " has " + std::to_string(addresses.size()) +
                                " workers, and needs from 1 to 1,024 when its stream is run"};
  }
  return Blueprint{
      penstock::detail::Sharded<ItsOwnShard, RemoteShards>{label, {}, {label, target, addresses}}};
}

Future<void> serve_shard(const Flow<Encoded, Encoded>& flow, Engine& engine, const Served& served) {
  return send(results_of(flow, served), engine, served, true);
}

// The sink is a flow that gives only time marks. Its result follows them, at a moment that has passed.
Future<void> serve_shard(const Sink<Encoded, Future<Encoded>>& sink, Engine& engine, const Served& served) {
  const Promise<TimedElement> answer;
  const auto answering = sink.map_materialized([answer](const Future<Encoded>& result) {
    result.on_ready([answer](const Future<Encoded>& ready) {
      answer.set_from([&] { return TimedElement{.moment = {}, .value = ready.get()}; });
    });
    return NotUsed{};
  });
  const auto swallowed =
      flow::also_to(answering) | flow::filter([](const Encoded& /*any*/) { return false; });
  const auto then_the_answer = flow::concat_lazy(source::future(answer.future())).forgettable();
  return send<TimedElement>(results_of(swallowed, served) | then_the_answer, engine, served, true);
}

}  // namespace penstock::remote::detail
