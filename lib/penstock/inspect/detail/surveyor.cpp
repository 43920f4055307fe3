#include <penstock/inspect/detail/surveyor.hpp>

#include <penstock/core/scheduler/island.hpp>
#include <penstock/inspect/detail/purity.hpp>

#include <string>

namespace penstock::detail::survey {
namespace {

using Role = Built::Role;

Surveyor::RingReading read(const Ring& ring) {
  const std::uint64_t written = ring.written();  // first, so that it never seems fuller than it was
  return {written, std::min(ring.released(), written), ring.window()};
}

}  // namespace

Position& TapSite::position_of(const Chain& chain) const {
  return surveyor->position_of(chain.island->actor_number());
}

Surveyor::Surveyor(Plan plan) : plan_(std::move(plan)) {
  // For a blueprint whose type hides its elements.
  learn<int>();
  learn<std::int64_t>();
  learn<double>();
  learn<std::string>();
}

Seam<void> Surveyor::survey(Materializer& materializer, const std::function<Seam<void>()>& build) {
  Attributes own = materializer.attributes ? *materializer.attributes : Attributes{};
  own.observer = shared_from_this();
  const Scoped observed{materializer.attributes, std::make_shared<const Attributes>(std::move(own))};
  const Scoped building{building_, &materializer};
  Seam<void> head = build();
  at_head(materializer, head);
  run_ = materializer.run().shared_from_this();
  ending_ = run_->ending();
  if (!measures() && plan_.admit != Admit::harmless) return head;

  for (Built& stage : built_) stage.place = materializer.root_of(stage.place);
  map_ = make_map(built_, pipes_, has_taps());
  if (plan_.time_every != 0) finish_line_ = time_the_longest_path(map_, plan_.time_every);
  ending_->subscribe([self = weak_from_this()] {
    if (const auto alive = self.lock()) alive->let_go_of_rings();
  });
  return head;
}

void Surveyor::continue_at(std::optional<std::size_t> stage) {
  open_pipe_.reset();
  if (stage) open_pipe_ = Pipe{.to = *stage, .gap = gap_, .cuttable = built_[*stage].role == Role::boundary};
}

std::size_t Surveyor::add(Materializer& materializer, const Label& label, Role role, bool outlet) {
  const std::size_t stage = built_.size();
  built_.push_back(
      {label, role == Role::boundary ? "" : materializer.attributes->name, role, materializer.place});
  if (!entered_.empty()) built_.back().inside = entered_.back();
  if (open_pipe_ && outlet) {
    open_pipe_->from = stage;
    pipes_.push_back(*open_pipe_);
  }
  continue_at(stage);
  return stage;
}

void Surveyor::begin_chain(Materializer& materializer) {
  if (&materializer == building_) interrupted_.push_back(std::exchange(open_pipe_, std::nullopt));
}

void Surveyor::end_chain(Materializer& materializer) {
  if (&materializer != building_) return;
  open_pipe_ = interrupted_.back();
  interrupted_.pop_back();
}

void Surveyor::enter(Materializer& materializer, const StageNote& stage) {
  const Label label{kind_of(stage), stage.label.where};
  if (&materializer == building_) {
    const Role role = !stage.inlet ? Role::source : stage.outlet ? Role::flow : Role::end;
    entered_.push_back(add(materializer, label, role, stage.outlet));
    open_pipe_->gap = ++gap_;
  }
  vet(materializer, label, stage);
}

void Surveyor::vet(Materializer& materializer, const Label& label, const StageNote& stage) {
  if (plan_.admit == Admit::all) return;
  const bool unnoticed = is_pure(label.kind) || (plan_.admit == Admit::harmless && !stage.materializes);
  if (unnoticed && !(stage.runs_once && &materializer == building_)) return;
  const std::string message =
      "inspect::compare would run " + describe(label, materializer.attributes.get()) +
      " many times, and it " +
      (unnoticed ? "holds a value that cannot be copied" : "may touch the world outside the stream") +
      " (give compare a function that makes a fresh pipeline for each run)";
  const auto refusal = std::make_exception_ptr(Refusal{message});
  {
    const std::lock_guard lock{mutex_};
    refusal_ = refusal;
  }
  materializer.run().cancel();  // so that no `retry` or `recover` gets round it
  std::rethrow_exception(refusal);
}

std::size_t Surveyor::offer_shareable_map(bool is_stateless) {
  // In a stream that touches the world, what a function has captured may be part of that world.
  if (open_pipe_) {
    open_pipe_->from_shareable = is_stateless || plan_.admit == Admit::pure;
    open_pipe_->from_stateless = is_stateless;
  }
  const std::optional<SharedMap>& shared = plan_.cuts.shared;
  return shared && shared->before == gap_ ? shared->workers : 0;
}

Tally& Surveyor::count_here() {
  Tally& tally = tallies_.emplace_back();
  if (open_pipe_) open_pipe_->tally = &tally;
  return tally;
}

void Surveyor::skip_refused(bool whole_part) {
  const std::size_t refused = entered_.back();
  entered_.clear();
  interrupted_.clear();
  continue_at(refused);
  if (whole_part) return;
  const std::size_t rest = built_.size();
  built_.push_back({{"what else this part holds"}, "", Role::flow, built_[refused].place});
  pipes_.push_back({.from = rest, .to = refused});
  continue_at(rest);
}

void Surveyor::leave(Materializer& materializer) {
  if (&materializer != building_) return;
  head_ = entered_.back();
  entered_.pop_back();
  // What is built after a source is another input of the stage that is building it.
  continue_at(built_[head_].role == Role::source ? built_[head_].inside : head_);
}

void Surveyor::tap(const Fittings& fittings, void* seam) {
  if (open_pipe_->gauge != nullptr || !(plan_.tap_everywhere || plan_.taps.contains(open_pipe_->gap))) return;
  open_pipe_->gauge = &gauges_.emplace_back();
  fittings.tap(seam, {shared_from_this(), open_pipe_->gauge, static_cast<std::uint32_t>(open_pipe_->to)});
}

void Surveyor::at_seam(Materializer& materializer, const std::type_info& element, void* seam) {
  if (&materializer != building_ || !open_pipe_) return;
  const auto known = fittings_.find(element);
  if (known == fittings_.end()) return;
  const Fittings& fittings = known->second;
  tap(fittings, seam);
  if (fittings.cut == nullptr) return;
  open_pipe_->cuttable = true;
  if (!plan_.cuts.at.contains(open_pipe_->gap) || built_[open_pipe_->to].role == Role::boundary) return;
  fittings.cut(seam, materializer);
  tap(fittings, seam);
}

void Surveyor::at_boundary(Materializer& materializer, const Label& label, Seam<void> reader) {
  if (&materializer != building_) {
    if (reader) materializer.cut(std::move(reader));
    return;
  }
  if (!reader) {  // the links after it have been dropped, and a tap with them
    if (open_pipe_) continue_at(open_pipe_->to);
    return;
  }
  const std::optional<Pipe> out = open_pipe_;
  if (open_pipe_) open_pipe_->cuttable = true;
  const std::size_t stage = add(materializer, label, Role::boundary, true);
  head_ = out && out->gauge == nullptr ? out->to : stage;
  if (measures()) boundaries_.push_back({stage, materializer.last_boundary});
  materializer.cut(std::move(reader));
  // Inside an erased part a boundary is compiled in, but both its sides can be one actor.
  if (!plan_.cuts.as_written && !plan_.cuts.at.contains(out ? out->gap : gap_))
    materializer.join(built_[stage].place, materializer.place);
}

void Surveyor::at_edge(Materializer& materializer, const void* edge, bool writes) {
  if (&materializer != building_) return;
  Built& stage = built_[entered_.back()];
  writes ? stage.writes.push_back(edge) : void(stage.reads = edge);
}

void Surveyor::at_head(Materializer& materializer, Seam<void>& head) {
  if (&materializer != building_ || !plan_.tap_everywhere) return;
  head = Seam<void>{Tap<void>{
      {shared_from_this(), &gauges_.emplace_back(), static_cast<std::uint32_t>(head_)}, std::move(head)}};
}

void Surveyor::rethrow_refusal() {
  const std::lock_guard lock{mutex_};
  if (refusal_) std::rethrow_exception(refusal_);
}

Position& Surveyor::position_of(std::uint64_t actor) {
  const std::lock_guard lock{mutex_};
  return positions_[actor];
}

std::vector<std::size_t> Surveyor::busy_nodes() {
  std::vector<std::size_t> nodes;
  const std::lock_guard lock{mutex_};
  for (const auto& [actor, position] : positions_) {
    if (const auto node = node_at(position)) nodes.push_back(*node);
  }
  return nodes;
}

std::optional<std::size_t> Surveyor::node_at(const Position& position) const {
  const std::uint32_t stage = position.stage.load(std::memory_order_relaxed);
  if (stage == Position::nowhere || map_.node_of[stage] == Map::none) return {};
  return map_.node_of[stage];
}

Surveyor::RingReading Surveyor::ring_of(std::size_t boundary_node) {
  const std::lock_guard lock{mutex_};
  for (const Boundary& boundary : boundaries_) {
    if (map_.node_of[boundary.stage] == boundary_node)
      return boundary.ring ? read(*boundary.ring) : boundary.last;
  }
  return {};
}

void Surveyor::let_go_of_rings() {
  std::vector<std::shared_ptr<Ring>> rings;  // their elements go after the lock
  const std::lock_guard lock{mutex_};
  for (Boundary& boundary : boundaries_) {
    boundary.last = read(*boundary.ring);
    rings.push_back(std::move(boundary.ring));
  }
}

std::vector<Duration> Surveyor::latencies() const {
  return finish_line_ != nullptr ? finish_line_->latencies() : std::vector<Duration>{};
}

}  // namespace penstock::detail::survey
