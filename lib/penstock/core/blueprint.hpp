#pragma once

#include <penstock/core/blueprint/cut.hpp>
#include <penstock/core/blueprint/erased.hpp>
#include <penstock/core/blueprint/wrappers.hpp>
#include <penstock/core/values.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace penstock {

template <class Part>
class Blueprint;

template <class B>
concept AnyBlueprint = std::same_as<B, Blueprint<typename B::Part>>;
template <class B>
concept AnySource = AnyBlueprint<B> && !B::Part::inlet && B::Part::outlet;
template <class B>
concept AnyFlow = AnyBlueprint<B> && B::Part::inlet && B::Part::outlet;
template <class B>
concept AnySink = AnyBlueprint<B> && B::Part::inlet && !B::Part::outlet;

/// What a source emits, or a flow that is given `In`.
template <AnyBlueprint B, class In = void>
using ElementOf = detail::OutOf<typename B::Part, In>;
/// The materialized value of a source, or of a flow or sink that is given `In`.
template <AnyBlueprint B, class In = void>
using MaterializedOf = detail::MatOf<typename B::Part, In>;

/// A source with no materialized value, as an operator needs that runs it many times or not at all.
template <class B>
concept PlainSource = AnySource<B> && std::same_as<MaterializedOf<B>, NotUsed>;

namespace detail {

/// With an inlet, the element types are not known yet.
template <class P>
concept Fits = P::inlet || Accepts<P, void>;

template <class P>
concept EmitsVoid = !P::inlet && P::outlet && std::is_void_v<OutOf<P, void>>;

template <class P>
concept Dangling = !P::inlet && view_use_of<P, void>().dangles;

template <class F>
concept BareFunction = !AnyBlueprint<F> && AnyFunction<F>;

template <class First, class Second, class Keep>
auto compose([[maybe_unused]] First&& first, [[maybe_unused]] Second&& second, [[maybe_unused]] Keep keep) {
  using A = std::remove_cvref_t<First>;
  using B = std::remove_cvref_t<Second>;
  using Both = Compose<A, B, Keep>;
  if constexpr (!A::outlet) {
    static_assert(A::outlet, "nothing can follow a sink");
    return Rejected{};
  } else if constexpr (!B::inlet) {
    static_assert(B::inlet, "a source cannot follow anything; join two sources with concat, merge or zip");
    return Rejected{};
  } else if constexpr (!Fits<Both>) {
    return reject<B, OutOf<A, void>>();
  } else if constexpr (EmitsVoid<Both>) {
    static_assert(!EmitsVoid<Both>, "this stage emits nothing, so it must be a sink");
    return Rejected{};
  } else if constexpr (Dangling<Both>) {
    static_assert(!Dangling<Both>, PENSTOCK_DANGLING_VIEW);
    return Rejected{};
  } else {
    return Blueprint<Both>{std::in_place, std::forward<First>(first), std::forward<Second>(second),
                           std::move(keep)};
  }
}

}  // namespace detail

/// A source, a flow, a sink or a whole stream: a value that does nothing until it is run, and runs
/// any number of times, from any thread. Its type says what it is made of, so that its stages fuse
/// into one loop. `Source`, `Flow` and `Sink` erase that.
template <class P>
class Blueprint {
 public:
  using Part = P;

  explicit Blueprint(Part part) : part_(std::move(part)) {}
  template <class... Members>
  Blueprint(std::in_place_t /*tag*/, Members&&... members) : part_{std::forward<Members>(members)...} {}

  /// Erases another blueprint of the same shape.
  template <class Other>
    requires Part::template
  shaped_like<Other> Blueprint(Blueprint<Other> other) : part_(Part::of(std::move(other).part())) {}

  /// Starts a whole stream, and returns its materialized value.
  auto run(Engine& engine) const { return run_with(engine, nullptr); }
  /// The same from the last save, if there is one, and saving as it goes. Throws `CannotSave` or
  /// `SaveDoesNotFit`, and then nothing has run.
  auto run(Engine& engine, const SavePlan& checkpoints) const { return run_with(engine, &checkpoints); }

  /// Builds a whole stream as one more chain of a run, or as its only one.
  auto run_in(Materializer& materializer, bool is_alone = false) const
    requires(!Part::inlet && !Part::outlet)
  {
    const detail::Scoped same_place{materializer.place, materializer.place};
    const detail::Scoped unchanged{materializer.scope_takes_disorder, false};
    const detail::Scoped of_its_own{materializer.downstream, {.is_main_line = is_alone}};
    if (auto* observer = materializer.observer()) observer->begin_chain(materializer);
    std::optional<detail::MatOf<Part, void>> value;
    detail::ChainEnd end;
    materializer.drive(
        detail::Seam<void>(detail::Later<Part, void, detail::ChainEnd>{part_, materializer, end, value}));
    if (auto* observer = materializer.observer()) observer->end_chain(materializer);
    return std::move(*value);
  }

  /// This, then a flow, with the left materialized value unless told otherwise.
  template <AnyFlow Next, class Keep = detail::KeepLeft>
  [[nodiscard]] auto via(Next next, Keep keep = {}) const {
    return detail::compose(part_, std::move(next).part(), std::move(keep));
  }

  /// This, then a sink, with the left materialized value unless told otherwise.
  template <AnySink Next, class Keep = detail::KeepLeft>
  [[nodiscard]] auto to(Next next, Keep keep = {}) const {
    return detail::compose(part_, std::move(next).part(), std::move(keep));
  }

  /// The same in an actor of its own, with a boundary at each open end.
  [[nodiscard]] auto async() const {
    const auto cut_after = [](Part part) {
      if constexpr (Part::outlet) {
        return detail::compose(std::move(part), detail::Cut{}, keep::left);
      } else {
        return Blueprint{std::move(part)};
      }
    };
    if constexpr (Part::inlet) {
      return detail::compose(detail::Cut{}, cut_after(part_).part(), keep::right);
    } else {
      return cut_after(part_);
    }
  }

  /// The same, under a name that messages about its stages use.
  [[nodiscard]] auto named(std::string name) const { return with({std::move(name), nullptr}); }

  /// The same, with `decider` saying what each of its stages does when user code throws.
  [[nodiscard]] auto supervised(Decider decider) const { return with({"", std::move(decider)}); }
  [[nodiscard]] auto supervised(Directive directive) const {
    return supervised([directive](const std::exception_ptr& /*error*/) { return directive; });
  }

  /// The same, where a crash may lose what its stages keep: they are not saved, and hold no acknowledgement
  /// back.
  [[nodiscard]] auto forgettable() const { return with({"", nullptr, nullptr, true}); }

  /// The same, with `f` of its materialized value.
  template <std::copy_constructible F>
  [[nodiscard]] auto map_materialized(F f) const {
    return Blueprint<detail::MapValue<Part, F>>{{part_, std::move(f)}};
  }
  [[nodiscard]] auto drop_value() const { return map_materialized(keep::none); }

  [[nodiscard]] const Part& part() const& { return part_; }
  [[nodiscard]] Part&& part() && { return std::move(part_); }

 private:
  auto run_with(Engine& engine, [[maybe_unused]] const SavePlan* plan) const {
    if constexpr (Part::inlet || Part::outlet) {
      static_assert(!Part::inlet, "this stream cannot run: it has no source");
      static_assert(Part::inlet,
                    "this stream cannot run: it has no sink; end it with one, such as sink::ignore()");
      return detail::Rejected{};
    } else {
      Materializer materializer{engine};
      if (plan != nullptr) materializer.save_as(*plan);
      if (materializer.timing.clock.is_event_time) materializer.save_with_playback();
      auto value = run_in(materializer, true);
      materializer.launch();
      return value;
    }
  }

  [[nodiscard]] auto with(Attributes attributes) const {
    return Blueprint<detail::Attributed<Part>>{
        {{}, part_, std::make_shared<const Attributes>(std::move(attributes))}};
  }

  Part part_;
};

/// One after the other, with every materialized value that is not `NotUsed`.
template <class A, class B>
auto operator|(Blueprint<A> first, Blueprint<B> second) {
  return detail::compose(std::move(first).part(), std::move(second).part(), detail::KeepUsed{});
}

template <class A, detail::BareFunction F>
auto operator|(const Blueprint<A>& /*first*/, F /*function*/) {
  static_assert(!detail::BareFunction<F>,
                "a function is not an operator; put it in one, such as flow::map or sink::for_each");
  return detail::Rejected{};
}

template <class A>
detail::Rejected operator|(const Blueprint<A>& first, detail::Rejected second);

// Erased blueprints, for headers, containers and streams chosen at run time. An element pays one
// virtual call at each of their ends.

/// Holds any source of `Out`, for a header, a container or a choice at run time.
template <Element Out, class Mat = NotUsed>
using Source = Blueprint<detail::Erased<void, Out, Mat>>;
/// Holds any flow from `In` to `Out`.
template <Element In, Element Out, class Mat = NotUsed>
using Flow = Blueprint<detail::Erased<In, Out, Mat>>;
/// Holds any sink of `In`.
template <Element In, class Mat = NotUsed>
using Sink = Blueprint<detail::Erased<In, void, Mat>>;
/// Holds any whole stream whose materialized value is `Mat`.
template <class Mat = NotUsed>
using Runnable = Blueprint<detail::Erased<void, void, Mat>>;

}  // namespace penstock
