#pragma once

#include <penstock/core/operator.hpp>
#include <penstock/core/protocol/edge.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

// The stages that write to edges, and the source that reads one.

namespace penstock::detail {

template <class T>
class EdgeReader : public Stage<void, T> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;
  static constexpr bool takes_arrivals = true;
  static constexpr bool ignores_order = true;
  static constexpr bool relays = true;

  explicit EdgeReader(std::shared_ptr<Edge<T>> edge) : edge_(std::move(edge)) {}
  EdgeReader(EdgeReader&&) noexcept = default;
  ~EdgeReader() {
    if (edge_) edge_->stop(nullptr);  // matters if it never started
  }

  void materialize(Materializer& materializer) { edge_->place_end(materializer, false); }
  void start(Context& context) { edge_->start_reading(context); }
  void end(const std::exception_ptr& cause) { edge_->stop(cause); }
  Ack ready(auto& next) {
    return edge_->emit_elements(next) ? end_as_writer(edge_->failure(), next) : Ack::pause;
  }
  [[nodiscard]] Supply supply() const { return edge_->supply(); }
  void persist(Archive& archive) { edge_->persist(archive); }

 private:
  std::shared_ptr<Edge<T>> edge_;
};

template <class T>
struct EdgePart : StagePart<false, true, Fixed<EdgeReader<T>>, std::shared_ptr<Edge<T>>> {
  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<NotUsed>& value) const {
    return EdgePart::StagePart::template build<In>(materializer, behind_seam<T>(next), value);
  }
};

template <class T>
using EdgeSource = Blueprint<EdgePart<T>>;

template <class T>
EdgeSource<T> edge_source(const Label& label, std::shared_ptr<Edge<T>> edge) {
  return EdgeSource<T>{{stage_part<false, true, Fixed<EdgeReader<T>>>(label, std::move(edge))}};
}

using Edges = std::vector<std::shared_ptr<AnyEdge>>;

/// The writing ends of a stage's edges. They are closed when it goes, started or not.
class AnyOutputs {
 public:
  explicit AnyOutputs(Edges edges);
  AnyOutputs(AnyOutputs&& other) noexcept;
  ~AnyOutputs();

  void place(Materializer& materializer) const;
  void start(const Context& context);
  void close(const std::exception_ptr& error) const noexcept;
  /// Gives each edge a copy, but for those that have had enough while others go on.
  void give_mark(const Mark& mark) const;
  /// The first failure for which an edge was stopped, or null.
  [[nodiscard]] std::exception_ptr cause() const;

  [[nodiscard]] std::size_t size() const { return edges_.size(); }
  [[nodiscard]] const Edges& all() const { return edges_; }
  template <class T>
  [[nodiscard]] Edge<T>& at(std::size_t index) const {
    return static_cast<Edge<T>&>(*edges_[index]);
  }

  /// Answers `more` when no element waits in an edge that is left, and one wants an element; `stop` when none
  /// is left, or with `eager` as soon as one has stopped. The stage is woken when `pause` may have changed.
  [[nodiscard]] PENSTOCK_INLINE Ack demand(bool eager) {
    return likely(tally.full == 0) && likely(!eager || !is_over(true)) && any_wanted()
               ? Ack::more
               : not_more(wait(eager));
  }
  [[nodiscard]] PENSTOCK_INLINE bool any_wanted() { return likely(last_wanted_->wanted()) || find_wanted(); }
  [[nodiscard]] bool is_over(bool eager) const {
    return eager ? tally.open != edges_.size() : tally.open == 0;
  }
  /// `pause` until something changes, or `stop`.
  Ack wait(bool eager);

  [[noreturn]] void refuse(const std::string& index) const;

  EdgeTally tally;

 private:
  bool find_wanted();

  Edges edges_;
  const AnyEdge* last_wanted_;
};

/// The base of a stage that writes to edges. They end as it does, with the same cause, so that no
/// branch takes a stream that a failure cut short for a complete one.
template <class In, class Out = void>
struct EdgeWriter : Stage<In, Out> {
  static constexpr bool keeps_elements = true;
  AnyOutputs outputs;

  explicit EdgeWriter(Edges edges) : outputs(std::move(edges)) {}

  void materialize(Materializer& materializer) { outputs.place(materializer); }
  void start(Context& context) { outputs.start(context); }
  void end(const std::exception_ptr& cause) { outputs.close(cause); }
  void copy_mark(const Mark& mark) const { outputs.give_mark(mark); }

  /// Passes on what the edges answer. When that is `stop`, the stage ends with their cause.
  PENSTOCK_INLINE Ack heed(Ack answer, auto& next) {
    return answer == Ack::stop ? next.fail(outputs.cause()) : answer;
  }
};

/// The end of a chain that writes to one edge: when that wants an element, or with `Unasked` whenever it is
/// empty, as a cycle has no other demand to start from.
template <class T, bool Unasked = false>
struct IntoEdge : EdgeWriter<T> {
  static constexpr bool stateless = true;
  static constexpr bool closes_a_cycle = Unasked;

  explicit IntoEdge(std::shared_ptr<Edge<T>> edge) : EdgeWriter<T>({std::move(edge)}) {}

  Ack ready(auto& next) {
    const bool has_room = Unasked && !edge().full() && !edge().stopped();
    return has_room ? Ack::more : this->heed(this->outputs.demand(false), next);
  }
  PENSTOCK_INLINE Ack push(T&& element, auto& next) {
    return edge().give(std::move(element)) ? Ack::more : ready(next);
  }

 private:
  Edge<T>& edge() { return this->outputs.template at<T>(0); }
};

/// A sink of the stage `S`, which has no result and does not keep its run going.
template <class S, class... Args>
auto edge_sink(const Label& label, Args... args) {
  return Blueprint{stage_part<true, false, Fixed<S>>(label, std::move(args)...)};
}

/// Builds a whole stream in a place that is tied to others only by its edges.
auto run_apart(Materializer& materializer, const AnyBlueprint auto& stream) {
  const Scoped apart{materializer.place, materializer.new_place()};
  return stream.run_in(materializer);
}

}  // namespace penstock::detail
