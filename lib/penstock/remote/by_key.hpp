#pragma once

#include <penstock/core/stages/key.hpp>
#include <penstock/remote/detail/offers.hpp>
#include <penstock/remote/detail/shards.hpp>
#include <penstock/remote/workers.hpp>

#include <concepts>
#include <memory>
#include <utility>

namespace penstock {
namespace remote {

class Node;

/// A flow that workers offer by name, for `flow::by_key`. `Node::flow` makes it.
template <class In, class Out>
class NamedFlow {
 public:
  /// The same, for an offer that takes these arguments.
  template <detail::PortableArgument... Args>
  [[nodiscard]] NamedFlow with(Args... args) const {
    detail::Target changed = *target_;
    changed.request = detail::request<In, Out>("flow", changed.request.name, args...);
    return NamedFlow{std::make_shared<const detail::Target>(std::move(changed))};
  }

  [[nodiscard]] const std::shared_ptr<const detail::Target>& target() const { return target_; }

 private:
  friend Node;
  explicit NamedFlow(std::shared_ptr<const detail::Target> target) : target_(std::move(target)) {}

  std::shared_ptr<const detail::Target> target_;
};

namespace detail {

template <class In, class KeyOf>
ShardOf<In> shard_of_key(KeyOf key_of) {
  return [key_of = std::move(key_of)](const In& element, std::size_t shards) mutable {
    using Key = penstock::detail::KeyFor<KeyOf, In>;
    return penstock::detail::shard_of<Key>(penstock::detail::key_for(key_of, element), shards);
  };
}

}  // namespace detail
}  // namespace remote

namespace flow {

/// As `by_key` with a number of shards, but the copies run on other nodes: one on each of the `workers` that
/// there are when the stream is run.
///
///     [] {
///       Runtime here;
///       remote::Node node{here, {.port = 0}};
///       node.offer("square", Flow<int, int>{flow::map([](int x) { return x * x; })});
///       const remote::Workers workers{{node.address()}};
///       const auto squares = flow::by_key(workers, std::identity{}, node.flow<int, int>("square"));
///       return (source::iota(1, 4) | squares | sink::to_vector()).run(here).get();
///     }()   // [1 4 9]
///
/// Completes      when all copies have; fails as `PeerLost` if a worker is lost
/// Holds          for each worker, a boundary's buffer and one window of `remote::Limits` each way
template <class In, class Out, std::copy_constructible KeyOf>
Flow<In, Out> by_key(const remote::Workers& workers, KeyOf key_of, const remote::NamedFlow<In, Out>& each,
                     Where where = Where::current()) {
  PENSTOCK_CHECK_NOW(KeyOf)
  PENSTOCK_NEED_HASHED_KEY("flow::by_key", KeyOf, In)
  return Blueprint{remote::detail::OnWorkers<In, Out>{{},
                                                      {"flow::by_key", where},
                                                      each.target(),
                                                      workers,
                                                      remote::detail::shard_of_key<In>(std::move(key_of))}};
}

}  // namespace flow
}  // namespace penstock
