#pragma once

#include <penstock/core/blueprint/part.hpp>
#include <penstock/core/channel/ring_ends.hpp>

#include <cstddef>
#include <optional>

namespace penstock::detail {

/// An async boundary. One that `async()` implies merges with a boundary right beside it.
struct Cut {
  static constexpr bool inlet = true;
  static constexpr bool outlet = true;

  template <class In>
  struct On : Gives<In, NotUsed> {
    static constexpr ViewUse views{.keeps = HoldsView<In>};
  };

  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<NotUsed>& value) const {
    std::shared_ptr<Ring>& ring = materializer.last_boundary;
    if (!ring || !ring->carries(typeid(In)) || (buffer && ring->was_asked_for())) {
      ring = make_ring<In>();
      Link<RingReader<In>, Next> reader{label, nullptr, RingReader<In>{ring}, std::move(next)};
      if (materializer.saver != nullptr) reader.enlist(materializer);
      materializer.add_boundary(label, Seam<void>{std::move(reader)});
    } else {
      materializer.add_boundary(label, {});
    }
    if (buffer) ring->ask_for(*buffer);
    if constexpr (HoldsView<In>) materializer.downstream.keeps_views = true;
    value.emplace();
    return Link<RingWriter<In>, ChainEnd>{label, nullptr, {{}, ring}, {}};
  }

  Label label{"async"};
  std::optional<std::size_t> buffer{};  // none if it is only implied
};

}  // namespace penstock::detail
