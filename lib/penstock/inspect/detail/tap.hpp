#pragma once

#include <penstock/core/blueprint/cut.hpp>
#include <penstock/inspect/detail/gauge.hpp>

#include <functional>
#include <memory>
#include <ranges>
#include <type_traits>

namespace penstock::detail::survey {

class Surveyor;

/// Where a tap stands. It leads into `stage`, which is numbered in the order of building.
struct TapSite {
  std::shared_ptr<Surveyor> surveyor;
  Gauge* gauge;
  std::uint32_t stage;

  [[nodiscard]] Position& position_of(const Chain& chain) const;
};

/// A link that counts elements and says where its actor is. It reads no clock: times come from
/// another thread, which looks now and then.
template <class T>
class Tap {
 public:
  Tap(TapSite site, Seam<T> next) : site_(std::move(site)), next_(std::move(next)) {}

  void start(Chain& chain) noexcept {
    position_ = &site_.position_of(chain);
    chain.plain = false;
    inside([&] {
      next_.start(chain);
      return Ack::more;
    });
  }
  Ack ready() noexcept {
    return inside([&] { return next_.ready(); });
  }
  PENSTOCK_INLINE Ack push(auto&& element) noexcept {
    Gauge& gauge = *site_.gauge;
    gauge.count.store(++count_, std::memory_order_relaxed);
    if (gauge.stopwatch.is_due(count_)) [[unlikely]] {
      gauge.stopwatch.pass(count_);
    }
    return inside([&] { return next_.push(std::forward<decltype(element)>(element)); });
  }
  void close(const std::exception_ptr& error) noexcept {
    inside([&] {
      next_.close(error);
      return Ack::stop;
    });
  }
  void list_in(IslandState& island) const { next_.list_in(island); }
  LinkBase* first_link() { return next_.first_link(); }

 private:
  PENSTOCK_INLINE Ack inside(auto call) {
    const std::uint32_t caller = position_->stage.load(std::memory_order_relaxed);
    position_->stage.store(site_.stage, std::memory_order_relaxed);
    site_.gauge->traffic.store(Traffic::passing, std::memory_order_relaxed);
    const Ack answer = call();
    site_.gauge->traffic.store(static_cast<Traffic>(answer), std::memory_order_relaxed);
    position_->stage.store(caller, std::memory_order_relaxed);
    return answer;
  }

  TapSite site_;
  Position* position_ = nullptr;
  std::uint64_t count_ = 0;
  Seam<T> next_;
};

struct Pointers {
  static constexpr bool finds_pointers = true;
  template <class T>
  static constexpr Finding in() {
    return contains<T, SharedText, 1>() ? Finding::none : Finding::look_inside;
  }
};

/// An element that points into something else, which may be gone by the time it has crossed a boundary.
template <class T>
constexpr bool borrows = HoldsView<T> || contains<T, Pointers>();

/// What can be put in front of a `Seam` of one element type.
struct Fittings {
  void (*tap)(void* seam, TapSite site);
  void (*cut)(void* seam, Materializer& materializer);  ///< null if that would not be safe
};

template <class T>
Fittings fittings_for() {
  const auto tap = [](void* seam, TapSite site) {
    Seam<T>& links = *static_cast<Seam<T>*>(seam);
    links = Seam<T>{Tap<T>{std::move(site), std::move(links)}};
  };
  const auto cut = [](void* seam, Materializer& materializer) {
    Seam<T>& links = *static_cast<Seam<T>*>(seam);
    std::optional<NotUsed> none;
    links = Seam<T>{Cut{}.build<T>(materializer, std::move(links), none)};
  };
  return {tap, borrows<T> ? nullptr : +cut};
}

}  // namespace penstock::detail::survey
