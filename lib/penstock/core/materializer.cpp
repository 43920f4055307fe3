#include <penstock/core/materializer.hpp>

#include <penstock/core/context.hpp>
#include <penstock/core/scheduler/island.hpp>

#include <algorithm>

namespace penstock {

Materializer::Materializer(Engine& engine)
    : engine_(engine), own_run_(detail::Run::begin(engine)), run_(*own_run_) {}

Materializer::Materializer(const Context& context)
    : attributes(context.attributes()),
      downstream{.keeps_views = context.downstream_keeps_views()},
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
  chains_.push_back({std::move(head), place, downstream.remains});
}

void Materializer::add_boundary(const Label& label, detail::Seam<void> reader) {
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
  if (downstream.upstream_remains) {
    downstream.remains = std::move(downstream.upstream_remains);
  } else if (!downstream.remains && downstream.inner != nullptr) {
    downstream.remains = downstream.inner->remains();
  }
}

void Materializer::part_ways(detail::Seam<void> reader) {
  cut(std::move(reader));
  downstream = {.keeps_views = downstream.keeps_views};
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

void Materializer::launch_chains() {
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
  for (auto& [head, where, remains] : chains_) {
    const Place root = root_of(where);
    if (root == 0 && home_ != nullptr) {
      home_->drive(std::move(head), std::move(remains), drain);
      continue;
    }
    if (islands[root] == nullptr) islands[root] = &detail::Island::make(run_);
    islands[root]->drive(std::move(head), std::move(remains), drain);
  }
}

Materializer::~Materializer() {
  if (home_ != nullptr) return;
  chains_.clear();
  last_boundary.reset();
  attributes.reset();
  if (run_.rest()) run_.report_deadlock();
  run_.release();
}

}  // namespace penstock
