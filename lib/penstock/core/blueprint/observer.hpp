#pragma once

#include <penstock/core/label.hpp>
#include <penstock/core/protocol/seam.hpp>

#include <typeinfo>

namespace penstock {

class Materializer;

namespace detail {

/// What is known of a stage before it is made.
struct StageNote {
  Label label;
  const std::type_info& chooser;  ///< tells apart the operators that share a label
  bool inlet;
  bool outlet;
  bool materializes;
  bool runs_once;  ///< making it uses up a value that cannot be copied
};

/// Follows a blueprint as it is built, from its sink back to its source, and may change it at its
/// seams. It is handed down in the `Attributes`, so it also hears of what a running stage builds.
class BuildObserver {
 public:
  virtual ~BuildObserver() = default;

  /// If not, a running stage may run an inner source bare, which builds nothing to hear of.
  [[nodiscard]] virtual bool follows_inner_streams() const { return true; }

  /// What is built next is the end of another chain.
  virtual void begin_chain(Materializer& materializer) = 0;
  /// That chain is built, and the one that it interrupted goes on.
  virtual void end_chain(Materializer& materializer) = 0;
  /// Throwing here keeps the stage from being made.
  virtual void enter(Materializer& materializer, const StageNote& stage) = 0;
  /// The stage is made, and so is whatever it builds for itself.
  virtual void leave(Materializer& materializer) = 0;
  /// `seam` points to a `Seam<T>`, where `T` is `element`, and may be replaced.
  virtual void at_seam(Materializer& materializer, const std::type_info& element, void* seam) = 0;
  /// Must `cut` with `reader`. That is empty if this boundary has merged with the one just built.
  virtual void at_boundary(Materializer& materializer, const Label& label, Seam<void> reader) = 0;
  /// The stage that is being made writes to `edge`, or reads it.
  virtual void at_edge(Materializer& materializer, const void* edge, bool writes) = 0;
  /// An island is about to be given `head`, which may be replaced.
  virtual void at_head(Materializer& materializer, Seam<void>& head) = 0;
};

}  // namespace detail
}  // namespace penstock
