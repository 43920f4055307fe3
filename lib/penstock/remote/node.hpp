#pragma once

#include <penstock/core/blueprint.hpp>
#include <penstock/core/future.hpp>
#include <penstock/core/stages/key.hpp>
#include <penstock/remote/by_key.hpp>
#include <penstock/remote/codec.hpp>
#include <penstock/remote/detail/offers.hpp>
#include <penstock/remote/detail/placed.hpp>
#include <penstock/remote/detail/remote_part.hpp>
#include <penstock/remote/detail/spread.hpp>
#include <penstock/remote/errors.hpp>
#include <penstock/remote/options.hpp>
#include <penstock/remote/workers.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/for_each.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace penstock::remote {

namespace detail {
class Catalogue;
class SessionManager;
}  // namespace detail

struct Offer {
  std::string name;
  std::string signature;  ///< such as `flow(i32): bytes -> f64`, for a flow with one argument
  friend bool operator==(const Offer&, const Offer&) = default;
};

struct Priority {
  int priority = penstock::priority::normal;
};

/// This process among others: it offers stages by name, and makes stages of what they offer.
/// docs/deployment.md has the guarantees and the limits. Any thread may use it.
///
/// Destroy it before its runtime. That closes its connections, and their streams fail as `PeerLost`.
class Node {
 public:
  /// Throws if it cannot, or may not, listen as asked.
  explicit Node(Runtime& runtime, NodeOptions options = {});
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  /// Where it listens, such as `127.0.0.1:4242`. Throws if it does not.
  [[nodiscard]] std::string address() const;

  /// Reads the files of `tls` and goes on with those and its `clients`. Of the connections that are open, it
  /// closes those whose peer is no longer trusted. If it throws, nothing has changed.
  void reload(const Tls& tls);

  /// Offers any source, a `Flow<In, Out>` or a `Sink<In, Future<Result>>`. Each run by a client is a
  /// run on this node's runtime. Of materialized values, only a sink's result reaches the client.
  template <detail::Offerable B>
  void offer(const std::string& name, B blueprint) {
    offer(name, [blueprint = std::move(blueprint)] { return blueprint; });
  }

  /// Offers what `make` returns for a client's arguments. Several runs may call it at once.
  template <detail::MakesOfferable F>
  void offer(const std::string& name, F make) {
    add(name, detail::offered_by(std::function{std::move(make)}));
  }

  template <class Other>
    requires(!detail::Offerable<Other> && !detail::MakesOfferable<Other>)
  void offer(const std::string& /*name*/, const Other& /*other*/) {
    static_assert(detail::Offerable<Other>,
                  "offer takes a source, a Flow<In, Out> or a Sink<In, Future<Result>>, with those types "
                  "named, or a function without auto parameters that returns one");
  }

  /// Offers a guard's task. `make` takes `TaskOptions` with the client's priority, then its arguments.
  template <detail::MakesTask F>
  void offer_task(const std::string& name, F make) {
    add(name, detail::offered_task(std::function{std::move(make)}));
  }

  /// What the node at `address` offers, by name.
  [[nodiscard]] Future<std::vector<Offer>> list(const std::string& address) const;

  // Each of these runs what the node at `address` offers under `name`, and connects when it has to.
  // It is an async boundary that holds a window each way. Two in a row send straight to each other.

  /// A source that runs on another node, which has offered it.
  ///
  ///     [] {
  ///       Runtime here;
  ///       remote::Node node{here, {.port = 0}};
  ///       node.offer("numbers", [](int last) { return source::iota(1, last + 1); });
  ///       return (node.source<int>(node.address(), "numbers", 3) | sink::to_vector()).run(here).get();
  ///     }()   // [1 2 3]
  ///
  /// Emits          what that source does, from the first demand on
  /// Completes      when that source does; fails as `Refused`, `RemoteError` or `PeerLost`
  /// Cancels        that source
  /// Holds          one window of `remote::Limits`
  /// Pekko          StreamRefs.sourceRef
  template <Portable T, detail::PortableArgument... Args>
  [[nodiscard]] Source<T> source(const std::string& address, const std::string& name, Args... args) const {
    return stage_at<void, T>({"remote::Node::source"}, address,
                             detail::request<void, T>("source", name, args...));
  }

  /// Ends when and as the flow on the other node does.
  template <Portable In, Portable Out, detail::PortableArgument... Args>
  [[nodiscard]] Flow<In, Out> flow(const std::string& address, const std::string& name, Args... args) const {
    return stage_at<In, Out>({"remote::Node::flow"}, address,
                             detail::request<In, Out>("flow", name, args...));
  }

  /// What each worker of a `flow::by_key` offers under `name`.
  template <Portable In, Portable Out>
  [[nodiscard]] NamedFlow<In, Out> flow(const std::string& name) const {
    return NamedFlow<In, Out>{anywhere(detail::request<In, Out>("flow", name))};
  }

  /// A sink that runs on another node, which has offered it. Its future gets the result from there.
  ///
  ///     [] {
  ///       Runtime here;
  ///       remote::Node node{here, {.port = 0}};
  ///       node.offer("sum", Sink<int, Future<int>>{sink::fold(0, std::plus{})});
  ///       return (source::iota(1, 4) | node.sink<int, int>(node.address(), "sum")).run(here).get();
  ///     }()   // 6
  ///
  /// Backpressures  when that sink is a window behind
  /// Cancels        when that sink does, or its node is lost
  /// Holds          one window of `remote::Limits`
  /// Pekko          StreamRefs.sinkRef
  template <Portable In, class Result = void, detail::PortableArgument... Args>
    requires Portable<detail::Answer<Result>>
  [[nodiscard]] Sink<In, Future<Result>> sink(const std::string& address, const std::string& name,
                                              Args... args) const {
    using Answer = detail::Answer<Result>;
    auto call = stage_at<In, Answer>({"remote::Node::sink"}, address,
                                     detail::request<In, Answer>("sink", name, args...));
    if constexpr (std::is_void_v<Result>) {
      return std::move(call) | penstock::sink::ignore();
    } else {
      return penstock::sink::result_of(std::move(call));
    }
  }

  /// What `offer_task` has offered, queued on its guard with this priority.
  template <Portable T, detail::PortableArgument... Args>
  [[nodiscard]] Source<T> task(const std::string& address, const std::string& name, Priority options = {},
                               Args... args) const {
    detail::Open open = detail::request<void, T>("task", name, args...);
    open.arguments.insert(0, detail::encode(options.priority));
    return stage_at<void, T>({"remote::Node::task"}, address, std::move(open));
  }

  /// Runs the flow that every worker offers under `name`, and gives each element to one that has room.
  /// To be ordered or repeatable, the flow must give one result for each element, in their order.
  /// On event time the workers are shards, as in `flow::by_key`, and `options` do not apply.
  template <Portable In, Portable Out, detail::PortableArgument... Args>
  [[nodiscard]] Flow<In, Out> spread(const Workers& workers, const std::string& name,
                                     const SpreadOptions& options = {}, Args... args) const {
    const auto in_turn = [turn = std::size_t{0}](const In& /*element*/, std::size_t shards) mutable {
      return turn++ % shards;
    };
    return spread_with<In, Out>(workers, detail::request<In, Out>("flow", name, args...), options, nullptr,
                                in_turn);
  }

  /// As `spread`, but elements of equal `key(element)` go to one worker, for as long as it lives.
  template <Portable In, Portable Out, std::invocable<const In&> Key, detail::PortableArgument... Args>
  [[nodiscard]] Flow<In, Out> spread_by(Key key, const Workers& workers, const std::string& name,
                                        const SpreadOptions& options = {}, Args... args) const {
    const auto hash = [key](const In& element) mutable {
      return penstock::detail::KeyHash<penstock::detail::ResultOf<Key, const In&>>{}(
          std::invoke(key, element));
    };
    return spread_with<In, Out>(workers, detail::request<In, Out>("flow", name, args...), options, hash,
                                detail::shard_of_key<In>(key));
  }

  // Each of these offers a stage, and returns it to run where `NodeOptions::placement` says: on the
  // node that is named there, or here if none or this one is. Running it throws `std::invalid_argument`
  // if a rule of the placement matches no stage that has been placed by then.

  template <Portable T>
  [[nodiscard]] Source<T> place(const std::string& name, const Source<T>& stage) {
    offer(name, stage);
    const auto where = elsewhere(name);
    return placed(name, where ? source<T>(*where, name) : stage);
  }

  template <Portable In, Portable Out>
  [[nodiscard]] Flow<In, Out> place(const std::string& name, const Flow<In, Out>& stage) {
    offer(name, stage);
    const auto where = elsewhere(name);
    return placed(name, where ? flow<In, Out>(*where, name) : stage);
  }

  template <Portable In, class Result>
  [[nodiscard]] Sink<In, Future<Result>> place(const std::string& name,
                                               const Sink<In, Future<Result>>& stage) {
    offer(name, stage);
    const auto where = elsewhere(name);
    return placed(name, where ? sink<In, Result>(*where, name) : stage);
  }

  template <class Part>
  penstock::detail::Rejected place(const std::string& /*name*/, const Blueprint<Part>& /*stage*/) {
    static_assert(std::is_void_v<Part>,
                  "to place a stage, name its types, which must be able to cross the wire: Source<T>, "
                  "Flow<In, Out> or Sink<In, Future<Result>>");
    return {};
  }

 private:
  template <class In, class Out>
  [[nodiscard]] auto stage_at(const penstock::detail::Label& label, const std::string& address,
                              detail::Open open) const {
    return Blueprint{detail::RemotePart<In, Out>{{}, label, target(address, std::move(open))}};
  }

  template <class In, class Out>
  Flow<In, Out> spread_with(const Workers& workers, const detail::Open& open, const SpreadOptions& options,
                            typename detail::Spread<In, Out>::HashOfKey hash,
                            detail::ShardOf<In> shard_of) const {
    const penstock::detail::Label label{"remote::Node::spread"};
    const Flow<In, Out> live =
        detail::flow_of<detail::Spread<In, Out>>(label, plan(workers, open, options), std::move(hash));
    return Blueprint{
        detail::OnWorkers<In, Out>{{}, label, anywhere(open), workers, std::move(shard_of), live}};
  }

  template <class Part>
  Blueprint<Part> placed(const std::string& name, const Blueprint<Part>& stage) {
    unmatched_->match(name);
    return Blueprint{detail::Placed<Part>{{}, stage.part(), unmatched_}};
  }

  void add(const std::string& name, detail::Offered offered);
  [[nodiscard]] std::shared_ptr<const detail::Target> target(const std::string& address,
                                                             detail::Open open) const;
  [[nodiscard]] std::shared_ptr<const detail::Target> anywhere(detail::Open open) const;
  [[nodiscard]] detail::SpreadPlan plan(const Workers& workers, detail::Open open,
                                        const SpreadOptions& options) const;
  [[nodiscard]] std::optional<std::string> elsewhere(const std::string& name) const;

  Engine& engine_;
  std::shared_ptr<detail::Catalogue> catalogue_;
  std::shared_ptr<detail::UnmatchedRules> unmatched_;
  std::shared_ptr<detail::Detours> detours_ = std::make_shared<detail::Detours>();
  std::unique_ptr<detail::SessionManager> sessions_;
};

}  // namespace penstock::remote
