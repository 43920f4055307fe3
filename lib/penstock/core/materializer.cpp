#include <penstock/core/materializer.hpp>

#include <penstock/core/checkpoint/saver.hpp>
#include <penstock/core/context.hpp>
#include <penstock/core/scheduler/island.hpp>
#include <penstock/core/time/time_scope.hpp>

#include <algorithm>

namespace penstock {

Materializer::Materializer(Engine& engine)
    : timing{{.is_event_time = engine.clock().as_event_clock() != nullptr}},
      engine_(engine),
      own_run_(detail::Run::begin(engine)),
      run_(*own_run_) {}

Materializer::Materializer(const Context& context)
    : attributes(context.attributes()),
      downstream{.keeps_views = context.downstream_keeps_views()},
      timing{{context.chain().scope(), context.chain().time != nullptr}},
      depth(context.chain().depth),
      engine_(context.engine()),
      run_(*context.chain().run),
      home_(context.chain().island) {}

detail::BuildObserver* Materializer::observer() const {
  return attributes ? attributes->observer.get() : nullptr;
}

detail::BuildObserver* Materializer::begin_stage(const detail::StageNote& stage) {
  last_boundary.reset();
  detail::BuildObserver* const watching = observer();
  if (watching != nullptr) watching->enter(*this, stage);
  return watching;
}

void Materializer::drive(detail::Seam<void> head) {
  if (auto* watching = observer()) watching->at_head(*this, head);
  if (timing.clock.is_event_time) timing.chains.push_back(chains_.size());
  chains_.push_back({std::move(head), place, downstream.remains, timing.clock});
}

void Materializer::move_into(const std::shared_ptr<detail::TimeScope>& scope) {
  timing.clock.scope = scope;
  for (const std::size_t chain : std::exchange(timing.chains, {})) {
    chains_[chain].clock.scope = scope;
    join(place, chains_[chain].place);
  }
}

void Materializer::add_boundary(const detail::Label& label, detail::Seam<void> reader) {
  if (auto* watching = observer()) return watching->at_boundary(*this, label, std::move(reader));
  if (reader) cut(std::move(reader));
}

void Materializer::cut(detail::Seam<void> reader) {
  if (downstream.reader_wanted != nullptr) {
    *std::exchange(downstream.reader_wanted, nullptr) = std::move(reader);
  } else {
    drive(std::move(reader));
  }
  place = new_place();
  downstream.takes_disorder = false;
  if (downstream.upstream_remains) {
    downstream.remains = std::move(downstream.upstream_remains);
  } else if (!downstream.remains && downstream.inner != nullptr) {
    downstream.remains = downstream.inner->remains();
  }
}

void Materializer::part_ways(detail::Seam<void> reader) {
  cut(std::move(reader));
  downstream = {.keeps_views = downstream.keeps_views, .is_main_line = downstream.is_main_line};
}

std::weak_ptr<detail::Remains> Materializer::remains_of_upstream() {
  auto outer = downstream.upstream_remains ? std::move(downstream.upstream_remains) : downstream.remains;
  if (!outer && downstream.inner != nullptr) outer = downstream.inner->remains();
  return downstream.upstream_remains = std::make_shared<detail::Remains>(std::move(outer));
}

Materializer::Place Materializer::root_of(Place member) {
  while (member < joined_to_.size() && joined_to_[member] != member) {
    member = joined_to_[member] = joined_to_[joined_to_[member]];
  }
  return member;
}

void Materializer::join(Place a, Place b) {
  while (joined_to_.size() < places_) joined_to_.push_back(joined_to_.size());
  a = root_of(a);
  b = root_of(b);
  joined_to_[std::max(a, b)] = std::min(a, b);  // so the first place stays its own root
}

void Materializer::save_as(const SavePlan& plan) {
  if (saver != nullptr || timing.clock.is_event_time) {
    throw Error{"the queries of a playback are saved together; give the checkpoints to the Playback"};
  }
  save_as_last(*std::make_shared<detail::Saver>(plan, engine_.clock()));
}

void Materializer::save_as_last(detail::Saver& with) {
  with.join(*this);
  drives_saves_ = true;
}

void Materializer::save_with_playback() {
  if (const auto& with = engine_.clock().as_event_clock()->saver) with->join(*this);
}

namespace {

const detail::ShardPlace no_shard;

}  // namespace

std::shared_ptr<detail::SaveTicket> Materializer::enlist(const detail::AnyStagePointer& stage,
                                                         const detail::Label& label) const {
  detail::SaveSlot& slot =
      saver->enlist({stage, label, attributes.get(), shard != nullptr ? *shard : no_shard,
                     timing.clock.is_event_time, downstream.leads_to == detail::LeadsTo::encoded_file});
  return std::make_shared<detail::SaveTicket>(saver->shared_from_this(), slot);
}

void Materializer::check_saving(const detail::AnyStagePointer& stage, const detail::Label& label) const {
  detail::Roster::check({stage, label, attributes.get(), no_shard, false});
}

void Materializer::look_for_state(const detail::AnyStagePointer& stage, const detail::Label& label) const {
  if (detail::Roster::keeps_state({stage, label, attributes.get(), no_shard, false})) {
    *stage_with_state = describe(label, attributes.get());
  }
}

std::string Materializer::name_shards(const detail::Label& label) const {
  return saver != nullptr
             ? saver->roster().new_group(shard != nullptr ? *shard : no_shard, label, attributes.get())
             : "";
}

void Materializer::launch_chains() {
  if (drives_saves_) saver->build_driver(*this);
  drives_saves_ = false;
  std::vector<detail::Island*> islands(places_);
  std::exception_ptr failure;
  try {
    hand_out_chains(islands);
  } catch (...) {
    run_.abort(failure = std::current_exception());  // the islands that there are begin only to end
  }
  chains_.clear();
  last_boundary.reset();
  for (detail::Island* island : islands) {
    if (island != nullptr) run_.add(*island);
  }
  if (failure) std::rethrow_exception(failure);
}

void Materializer::hand_out_chains(std::vector<detail::Island*>& islands) {
  std::vector<bool> is_parallel(timing.clock.is_event_time ? places_ : 0);
  std::vector<std::pair<detail::TimeScope*, Place>> scopes;
  for (const Placed& chain : chains_) {
    if (chain.clock.scope) scopes.emplace_back(chain.clock.scope.get(), chain.place);
  }
  // A scope lies in one island, whatever boundaries it has.
  std::ranges::sort(scopes);
  for (std::size_t i = 0; i < scopes.size(); ++i) {
    if (scopes[i].first == timing.clock.scope.get()) join(0, scopes[i].second);
    if (i != 0 && scopes[i].first == scopes[i - 1].first) join(scopes[i].second, scopes[i - 1].second);
  }
  for (const auto& [scope, where] : scopes) {
    if (scope->takes_parallel_actor && !is_parallel.empty()) is_parallel[root_of(where)] = true;
  }

  for (auto& [head, where, remains, clock] : chains_) {
    const Place root = root_of(where);
    if (islands[root] == nullptr && (root != 0 || home_ == nullptr)) {
      islands[root] = &detail::Island::make(run_, !is_parallel.empty() && is_parallel[root]);
    }
    detail::Island& island = islands[root] != nullptr ? *islands[root] : *home_;
    island.drive(std::move(head), std::move(remains), drain, std::move(clock));
  }
}

Materializer::~Materializer() {
  if (home_ != nullptr) return;
  if (drives_saves_) saver->stop();  // the run was refused
  chains_.clear();
  last_boundary.reset();
  attributes.reset();
  if (run_.rest()) run_.report_deadlock();
  run_.release();
}

}  // namespace penstock
