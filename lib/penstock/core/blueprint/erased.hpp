#pragma once

#include <penstock/core/blueprint/part.hpp>

#include <memory>
#include <type_traits>
#include <utility>

namespace penstock::detail {

/// Elements pass through erased parts by nested calls, so their depth must fit a thread's stack.
inline constexpr std::size_t deepest_nesting = 2000;
[[noreturn]] void throw_nested_too_deeply(Run& run);

/// What an erased part points to.
struct ErasedNode {
  virtual ~ErasedNode() = default;
  /// Deletes `node`, and the nodes inside it to any depth, on a bounded stack.
  static void dispose(ErasedNode* node) noexcept;

  ErasedNode* next_to_go = nullptr;
};

/// Specialized with `static auto of(P)`, it names the part that is held when a `P` is erased to `E`.
template <class P, class E>
struct Flatten {};

/// Any part with these element and value types. `void` stands for no inlet, or no outlet.
template <class Input, class Output, class Value>
class Erased {
  using Downstream = std::conditional_t<std::is_void_v<Output>, ChainEnd, Seam<Output>>;

 public:
  static constexpr bool inlet = !std::is_void_v<Input>;
  static constexpr bool outlet = !std::is_void_v<Output>;

  template <class In>
    requires PassesAs<In, Input>
  struct On : Gives<Output, Value> {};

  /// Whether `P` has this shape.
  template <class P>
  static constexpr bool shaped_like = P::inlet == inlet && P::outlet == outlet;

  template <class P>
  static Erased of(P part) {
    Erased erased;
    if constexpr (!Accepts<P, Input>) {
      reject<P, Input>();
    } else if constexpr (!PassesAs<OutOf<P, Input>, Output>) {
      static_assert(PassesAs<OutOf<P, Input>, Output>,
                    "these operators emit another type than the one named for them");
    } else if constexpr (!std::is_convertible_v<MatOf<P, Input>, Value>) {
      static_assert(!std::is_same_v<Value, NotUsed>,
                    "this would drop a materialized value; name its type last, or call drop_value()");
      static_assert(std::is_same_v<Value, NotUsed>,
                    "the materialized value has another type than the one named");
    } else if constexpr (view_use_of<P, Input>().dangles) {
      static_assert(!view_use_of<P, Input>().dangles, PENSTOCK_DANGLING_VIEW);
    } else if constexpr (requires { &Flatten<P, Erased>::of; }) {
      erased = of(Flatten<P, Erased>::of(std::move(part)));
    } else {
      erased.node_.reset(new Holder<P>(std::move(part)), ErasedNode::dispose);
    }
    return erased;
  }

  /// The part that it holds, if that is a `P`.
  template <class P>
  [[nodiscard]] const P* target() const {
    const auto* holder = dynamic_cast<const Holder<P>*>(node_.get());
    return holder != nullptr ? &holder->part : nullptr;
  }

  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<Value>& value) const {
    const Scoped deeper{materializer.depth, materializer.depth + 1};
    if (materializer.depth > deepest_nesting) throw_nested_too_deeply(materializer.run());
    Downstream rest(std::move(next));
    if constexpr (outlet) offer_seam(materializer, rest);
    Seam<Input> links = node_->build(materializer, std::move(rest), value);
    if constexpr (inlet) offer_seam(materializer, links);
    return converting<In, Input>(materializer, std::move(links));
  }

 private:
  struct Node : ErasedNode {
    virtual Seam<Input> build(Materializer& materializer, Downstream next,
                              std::optional<Value>& value) const = 0;
  };

  template <class P>
  struct Holder final : Node {
    explicit Holder(P&& held) : part(std::move(held)) {}

    Seam<Input> build(Materializer& materializer, Downstream next,
                      std::optional<Value>& value) const override {
      std::optional<MatOf<P, Input>> own;
      auto rest = converting<OutOf<P, Input>, Output>(materializer, std::move(next));
      Seam<Input> links(Later<P, Input, decltype(rest)>{part, materializer, rest, own});
      value.emplace(std::move(*own));
      return links;
    }

    P part;
  };

  Erased() = default;

  std::shared_ptr<const Node> node_;
};

template <class In, bool Aloud, class Input, class Output, class Value>
auto needs(Erased<Input, Output, Value>* /*part*/) {
  PENSTOCK_NEED_DECLARED("this Flow or Sink", In, Input)
  return Met{};
}

}  // namespace penstock::detail
