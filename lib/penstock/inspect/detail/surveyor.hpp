#pragma once

#include <penstock/core/blueprint/observer.hpp>
#include <penstock/inspect/detail/map.hpp>
#include <penstock/inspect/detail/tap.hpp>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <typeindex>

namespace penstock::detail::survey {

/// A `flow::map` that runs as a `flow::map_parallel`.
struct SharedMap {
  Gap before = 0;  ///< the gap that follows it
  std::size_t workers = 0;

  bool operator==(const SharedMap&) const = default;
};

/// Where a stream is cut.
struct Cuts {
  bool as_written = false;  ///< the blueprint's own boundaries stay
  std::set<Gap> at{};
  std::optional<SharedMap> shared{};

  bool operator==(const Cuts&) const = default;
};

/// Which stages may be made.
enum class Admit : unsigned char {
  all,
  pure,      ///< those that can run again and again unnoticed
  harmless,  ///< those that can be made and thrown away unnoticed
};

struct Plan {
  Cuts cuts{.as_written = true};
  Admit admit = Admit::all;
  bool tap_everywhere = false;
  std::set<Gap> taps{};
  bool counts = false;           ///< it follows the boundaries and the counts, and has no taps
  std::uint64_t time_every = 0;  ///< how many elements for each whose latency is taken; 0 for none
};

/// What the surveyor throws when it does not admit a stage.
struct Refusal : Aborted {
  using Aborted::Aborted;
};

/// Follows one blueprint as it is built, maps it, and fits it with taps and cuts by a plan.
class Surveyor final : public BuildObserver, public std::enable_shared_from_this<Surveyor> {
 public:
  struct RingReading {
    std::uint64_t written = 0;
    std::uint64_t read = 0;
    std::size_t window = 0;
  };

  explicit Surveyor(Plan plan);
  /// The one that `materializer` reports to.
  static Surveyor& of(Materializer& materializer) { return static_cast<Surveyor&>(*materializer.observer()); }

  /// Has `build` make the whole stream with `materializer`, and returns the head that it returns.
  Seam<void> survey(Materializer& materializer, const std::function<Seam<void>()>& build);

  // While it is built.
  [[nodiscard]] const Plan& plan() const { return plan_; }
  /// Only the seams of types that it has been told of can be tapped and cut.
  template <class T>
  void learn() {
    if constexpr (!std::is_void_v<T>) fittings_.emplace(typeid(T), fittings_for<T>());
  }
  /// Notes that the next stage to be built is a map that may be shared. Returns among how many workers the
  /// plan shares it, or 0.
  std::size_t offer_shareable_map(bool is_stateless);
  /// For counting what the next stage to be built emits.
  Tally& count_here();
  /// Goes on after a refusal, at what comes before the part that was being built.
  void skip_refused(bool whole_part);

  // Afterwards, from any thread.
  [[nodiscard]] const Map& map() const { return map_; }
  [[nodiscard]] Run& run() const { return *run_; }
  [[nodiscard]] Outcome& ending() const { return *ending_; }
  /// Throws if a stage was refused while the stream ran.
  void rethrow_refusal();
  /// The nodes that actors are in at this moment.
  [[nodiscard]] std::vector<std::size_t> busy_nodes();
  [[nodiscard]] RingReading ring_of(std::size_t boundary_node);
  [[nodiscard]] std::vector<Duration> latencies() const;
  Position& position_of(std::uint64_t actor);

 private:
  struct Boundary {
    std::size_t stage;
    std::shared_ptr<Ring> ring;  // until the run is over
    RingReading last{};
  };

  [[nodiscard]] bool follows_inner_streams() const override { return !plan_.counts; }
  void begin_chain(Materializer& materializer) override;
  void end_chain(Materializer& materializer) override;
  void enter(Materializer& materializer, const StageNote& stage) override;
  void leave(Materializer& materializer) override;
  void at_seam(Materializer& materializer, const std::type_info& element, void* seam) override;
  void at_boundary(Materializer& materializer, const Label& label, Seam<void> reader) override;
  void at_edge(Materializer& materializer, const void* edge, bool writes) override;
  void at_head(Materializer& materializer, Seam<void>& head) override;

  [[nodiscard]] bool has_taps() const { return plan_.tap_everywhere || !plan_.taps.empty(); }
  [[nodiscard]] bool measures() const { return has_taps() || plan_.counts; }
  void vet(Materializer& materializer, const Label& label, const StageNote& stage);
  std::size_t add(Materializer& materializer, const Label& label, Built::Role role, bool outlet);
  void continue_at(std::optional<std::size_t> stage);
  void tap(const Fittings& fittings, void* seam);
  void let_go_of_rings();
  [[nodiscard]] std::optional<std::size_t> node_at(const Position& position) const;

  Plan plan_;
  std::map<std::type_index, Fittings> fittings_;
  const Materializer* building_ = nullptr;  // any other builds for a stage that is running
  std::vector<Built> built_;
  std::vector<Pipe> pipes_;
  std::vector<std::size_t> entered_;
  std::optional<Pipe> open_pipe_;                 // the one that the next stage to be built feeds
  std::vector<std::optional<Pipe>> interrupted_;  // the open pipes of the chains around this one
  std::size_t head_ = 0;                          // the stage that the next chain begins with
  Gap gap_ = 0;
  std::deque<Gauge> gauges_;
  std::deque<Tally> tallies_;

  Map map_;
  Stopwatch* finish_line_ = nullptr;
  std::shared_ptr<Run> run_;
  std::shared_ptr<Outcome> ending_;

  std::mutex mutex_;
  std::vector<Boundary> boundaries_;
  std::map<std::uint64_t, Position> positions_;
  std::exception_ptr refusal_;
};

}  // namespace penstock::detail::survey
