#pragma once

#include <penstock/remote/detail/shards.hpp>
#include <penstock/remote/detail/stages.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace penstock::remote::detail {

/// Links that begin with a remote stage, in a type by which the stage before them can tell that.
template <class T>
struct RemoteInlet : Seam<T> {
  std::shared_ptr<Hop> hop;
};

/// The hop of the remote stage that `links` begin with; null if they begin with anything else.
template <class T>
std::shared_ptr<Hop> first_hop_of(const Seam<T>& links) {
  using penstock::detail::Boxed;
  if (auto* const remote = dynamic_cast<Boxed<T, RemoteInlet<T>>*>(links.get())) return remote->links().hop;
  auto* const erased_again = dynamic_cast<Boxed<T, Seam<T>>*>(links.get());
  return erased_again != nullptr ? first_hop_of(erased_again->links()) : nullptr;
}

/// The part of a remote flow, or of a remote source if `In` is void.
template <class In, class Out>
struct RemotePart : penstock::detail::Like<penstock::detail::Erased<In, Out, NotUsed>> {
  template <class /*In*/, class Next>
  auto build(Materializer& materializer, Next next, std::optional<NotUsed>& value) const {
    if constexpr (!std::is_void_v<In>) {
      if (materializer.timing.clock.is_event_time) {
        value.emplace();
        return RemoteInlet<In>{build_shards<In, Out>(materializer, label, *target, {target->address}, {},
                                                     Seam<Out>{std::move(next)}),
                               nullptr};
      }
    }
    std::shared_ptr<Hop> next_hop;
    if constexpr (std::same_as<Next, Seam<Out>>) {
      if (materializer.saver == nullptr) next_hop = first_hop_of(next);  // a save must see what is on its way
    }
    const auto hop = std::make_shared<Hop>(target, std::move(next_hop));
    if constexpr (std::is_void_v<In>) {
      const auto stage = source::make<Subscription<Out>>(label, hop);
      return stage.part().template build<In>(materializer, std::move(next), value);
    } else {
      const auto stage = flow_of<Call<In, Out>>(label, hop);
      return RemoteInlet<In>{Seam<In>{stage.part().template build<In>(materializer, std::move(next), value)},
                             hop};
    }
  }

  penstock::detail::Label label;
  std::shared_ptr<const Target> target;
};

}  // namespace penstock::remote::detail
