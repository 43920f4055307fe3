#pragma once

#include <penstock/core/support/contains.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <ranges>
#include <tuple>
#include <variant>

namespace penstock::detail {

/// What a buffer holds at most, unless it is told a number of elements.
inline constexpr std::size_t buffer_bytes = std::size_t{4} << 20U;

/// What a thing is taken to own if it cannot be seen into, so that a buffer holds 16 of them.
inline constexpr std::size_t unknown_weight = buffer_bytes / 16;

template <class T>
concept SaysItsWeight = requires(const T& thing) {
  { thing.owned_bytes() } -> std::convertible_to<std::size_t>;
};
template <class T>
concept HasWeightFunction = requires(const T& thing) {
  { owned_bytes(thing) } -> std::convertible_to<std::size_t>;
};

struct StatedWeights {
  template <class T>
  static constexpr Finding in() {
    return SaysItsWeight<T> || HasWeightFunction<T> ? Finding::found : Finding::look_inside;
  }
};

/// A type whose values may own memory beyond their own size.
template <class T>
concept Weighed = !std::is_trivially_destructible_v<T> || contains<T, StatedWeights>();

/// A range that stores its elements. A path or a JSON value is a range of its own type, and is none.
template <class T>
concept Container = std::ranges::forward_range<const T> && !std::ranges::view<T> &&
                    !std::same_as<std::ranges::range_value_t<const T>, T> &&
                    (std::is_reference_v<std::ranges::range_reference_t<const T>> ||
                     !Weighed<std::ranges::range_value_t<const T>>);

/// An object whose size its type tells.
template <class T>
concept OfKnownSize =
    requires { sizeof(T); } && (!std::is_polymorphic_v<T> || std::is_final_v<T> || SaysItsWeight<T>);

template <class P>
concept OwningPointer = (is_a<P, std::unique_ptr> || is_a<P, std::shared_ptr>)&&requires(P& pointer) {
  *pointer;
} && OfKnownSize<typename P::element_type>;

/// Weighs the elements that enter one buffer: the bytes that each keeps alive beyond its own size. What
/// elements in a row share, as lines do a chunk of a file, counts for the first of them.
class Scale {
 public:
  template <class T>
  [[nodiscard]] std::size_t weigh(const T& element) {
    if constexpr (Weighed<T>) {
      sum_ = 0;
      add(element);
      return sum_;
    } else {
      return 0;
    }
  }

  // For a library type's `void weigh_on(Scale&) const`.
  void add_bytes(std::size_t bytes) { sum_ += bytes; }
  /// False if `shared` has been met of late.
  bool is_new(const void* shared) {
    for (const void* known : recent_) {
      if (known == shared) return false;
    }
    recent_ = {shared, recent_[0], recent_[1], recent_[2]};
    return true;
  }

  template <class T>
  void add([[maybe_unused]] const T& thing) {
    [[maybe_unused]] const auto add_each = [this](const auto&... parts) { (this->add(parts), ...); };
    if constexpr (SaysItsWeight<T>) {
      sum_ += thing.owned_bytes();
    } else if constexpr (HasWeightFunction<T>) {
      sum_ += owned_bytes(thing);
    } else if constexpr (!Weighed<T> || is_a<T, std::weak_ptr> || std::same_as<T, std::exception_ptr>) {
      return;
    } else if constexpr (requires { thing.weigh_on(*this); }) {
      thing.weigh_on(*this);
    } else if constexpr (is_a<T, std::optional>) {
      if (thing) add(*thing);
    } else if constexpr (is_a<T, std::variant>) {
      if (!thing.valueless_by_exception()) std::visit(add_each, thing);
    } else if constexpr (is_a<T, std::pair> || is_a<T, std::tuple>) {
      std::apply(add_each, thing);
    } else if constexpr (OwningPointer<T>) {
      if (thing) add_target_of(thing);
    } else if constexpr (Container<T>) {
      add_contents(thing);
    } else if constexpr (PlainStruct<T>) {
      with_fields(thing, add_each);
    } else {
      sum_ += unknown_weight;
    }
  }

 private:
  template <class C>
  void add_contents(const C& container) {
    using Item = std::ranges::range_value_t<const C>;
    constexpr std::size_t each =
        sizeof(Item) + (std::ranges::random_access_range<const C> ? 0 : 4 * sizeof(void*));
    if constexpr (requires { std::size_t{container.capacity()}; }) {
      sum_ += each * container.capacity();
    } else {
      sum_ += each * static_cast<std::size_t>(std::ranges::distance(container));
    }
    if constexpr (Weighed<Item>) {
      deeper([&] {
        for (auto at = std::ranges::begin(container); at != std::ranges::end(container) && sum_ < heavy;
             ++at) {
          add(*at);
        }
      });
    }
  }

  template <class P>
  void add_target_of(const P& pointer) {
    using Target = typename P::element_type;
    if constexpr (is_a<P, std::shared_ptr>) {
      if (pointer.use_count() > 1) {
        if (!is_new(pointer.get())) return;
        // Another thread may be changing it, unless it is constant and has no lock or atomic in it.
        constexpr bool is_still = std::is_const_v<Target> && std::is_copy_constructible_v<Target>;
        if (!is_still && Weighed<Target>) return add_bytes(sizeof(Target) + unknown_weight);
      }
    }
    sum_ += sizeof(Target);
    if constexpr (Weighed<Target>) deeper([&] { add(*pointer); });
  }

  /// Bounds the stack and the time, for a long list or a cycle.
  void deeper(auto look) {
    if (depth_ == 16 || sum_ >= heavy) return add_bytes(unknown_weight);
    ++depth_;
    look();
    --depth_;
  }

  static constexpr std::size_t heavy = 8 * buffer_bytes;  // no bound is higher, so more changes nothing

  std::size_t sum_ = 0;
  unsigned depth_ = 0;
  std::array<const void*, 4> recent_{};
};

}  // namespace penstock::detail
