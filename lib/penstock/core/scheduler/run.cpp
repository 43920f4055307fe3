#include <penstock/core/scheduler/run.hpp>

#include <penstock/core/checkpoint/saver.hpp>
#include <penstock/core/errors.hpp>
#include <penstock/core/scheduler/engine.hpp>
#include <penstock/core/scheduler/island.hpp>
#include <penstock/core/scheduler/waits_for.hpp>

#include <algorithm>

namespace penstock::detail {
namespace {

// A run may recover from any number of failures, and open any number of junctions.
constexpr std::size_t most_notes = 16;

}  // namespace

std::shared_ptr<Run> Run::begin(Engine& engine) {
  auto run = std::make_shared<Run>(engine.lasting());
  if (!engine.add(*run)) {
    run->abort(failure<Aborted>("the runtime had shut down before the stream was run"));
  }
  return run;
}

void Run::release() noexcept {
  if (leases_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  std::unique_lock lock{mutex_};
  closing_ = over_ = true;
  std::shared_ptr<Outcome> newest = std::move(held_back_);
  std::shared_ptr<Outcome> oldest = notes_ ? std::move(notes_->ending) : nullptr;
  lock.unlock();
  while (newest) {  // the links are turned round, so that the last to be settled is the last to be ready
    std::swap(newest->held_back_before, oldest);
    std::swap(newest, oldest);
  }
  for (; oldest; oldest = std::move(oldest->held_back_before)) oldest->publish();
  engine_.remove(*this);
}

void Run::add(Island& island) {
  Wakeup worker;
  const std::lock_guard lock{mutex_};
  islands_.add(island);
  worker = island.begin(closing_);
}

void Run::remove(Island& island) {
  const std::lock_guard lock{mutex_};
  islands_.remove(island);
}

void Run::close_sink(const std::exception_ptr& error) {
  if (open_sinks_.fetch_sub(1, std::memory_order_acq_rel) == 1) abort(error);
}

void Run::publish(std::shared_ptr<Outcome> outcome) noexcept {
  std::unique_lock lock{mutex_};
  if (outcome->error) outcome->unread = watch_unread(outcome->error);
  const bool last = open_promises_.fetch_sub(1, std::memory_order_relaxed) == 1;
  if (!over_ && (closing_ || last)) {
    outcome->held_back_before = std::move(held_back_);
    held_back_ = std::move(outcome);
    return;
  }
  lock.unlock();
  outcome->publish();
}

std::shared_ptr<Outcome> Run::ending() {
  const std::lock_guard lock{mutex_};
  auto& ending = notes().ending;
  if (!ending) {
    ending = std::make_shared<Outcome>();
    ending->producer = weak_from_this();
  }
  return ending;
}

bool Run::abort(const std::exception_ptr& cause) {
  const std::lock_guard lock{mutex_};
  if (closing_) return false;
  closing_ = true;
  cause_ = cause;
  islands_.for_each([](Island& island) { island.kill(); });
  return true;
}

void Run::cancel() { abort(failure<Cancelled>("the stream was cancelled")); }

void Run::add_needs(Needs& needs) {
  const std::lock_guard lock{mutex_};
  if (notes_) notes_->needs.for_each([&](const Need& need) { needs.emplace_back() = need.work_.lock(); });
}

Run::Need::Need(Run* run, std::weak_ptr<Producer> work) : run_(run), work_(std::move(work)) {
  if (run_ == nullptr) return;
  const std::lock_guard lock{run_->mutex_};
  run_->notes().needs.add(*this);
}

Run::Need::~Need() {
  if (run_ == nullptr) return;
  const std::lock_guard lock{run_->mutex_};
  run_->notes_->needs.remove(*this);
}

std::exception_ptr Run::cause() {
  const std::lock_guard lock{mutex_};
  return cause_;
}

void Run::drain() {
  stops_accepting_.store(true, std::memory_order_relaxed);
  std::unique_lock lock{mutex_};
  const std::shared_ptr<Saver> saving = notes_ ? notes_->saver : nullptr;
  lock.unlock();
  if (!saving || !saving->begin_shutdown()) drain_sources();
}

void Run::drain_sources() {
  draining_.store(true, std::memory_order_relaxed);
  wake_all();
}

void Run::be_saved_by(std::shared_ptr<Saver> saver) {
  const std::lock_guard lock{mutex_};
  notes().saver = std::move(saver);
  is_saved_ = true;
}

bool Run::claim_islands(std::vector<std::shared_ptr<Island>>& claimed) {
  const std::lock_guard lock{mutex_};
  if (closing_) return over_ && !cause_;  // a query of a playback may end before the others
  std::vector<std::pair<Island*, std::unique_lock<BriefMutex>>> held;
  bool at_rest = true;
  islands_.for_each([&](Island& island) {
    if (at_rest && &island != Island::current())
      at_rest = held.emplace_back(&island, island.hold_if_parked()).second.owns_lock();
  });
  if (!at_rest) return false;
  claimed.reserve(claimed.size() + held.size());
  for (const auto& [island, parked] : held) claimed.push_back(island->claim());
  return true;
}

void Run::wake_all() {
  for_each_island([](Island& island) { island.wake_all(); });
}

void Run::note_sources_held_up(bool begins) {
  std::unique_lock lock{mutex_};
  begins ? ++notes().sources_held_up : --notes_->sources_held_up;
  if (notes_->sources_held_up != 0 || !std::exchange(notes_->awaits_sources, false)) return;
  lock.unlock();
  wake_all();
}

bool Run::await_sources_held_up() {
  const std::lock_guard lock{mutex_};
  return notes_ && (notes_->awaits_sources = notes_->sources_held_up != 0);
}

void Run::report_deadlock() noexcept try {
  if (std::unique_lock lock{mutex_}; closing_) return;
  report_deadlock("every stage waits for another, and no timer or outside source is pending");
} catch (const std::bad_alloc&) {
  abort(std::current_exception());
}

void Run::report_deadlock(const std::string& how) {
  std::string message = "deadlock: " + how;
  {
    const std::lock_guard lock{mutex_};
    const char* separator = "; look at ";
    for (const auto& name : notes().suspects) message.append(std::exchange(separator, ", ")).append(name);
  }
  abort(std::make_exception_ptr(Deadlock{message}));
}

void Run::become_suspect() noexcept try {
  if (!suspect_.exchange(true)) engine_.watch_for_deadlock(weak_from_this());
} catch (const std::bad_alloc&) {
  abort(std::current_exception());
}

std::size_t Run::look_for_deadlock() {
  WaitsFor graph;
  {
    const std::lock_guard lock{mutex_};
    if (closing_ || !changed_.load(std::memory_order_relaxed)) return 0;
    std::vector<std::unique_lock<BriefMutex>> held;
    bool at_rest = true;
    islands_.for_each(
        [&](Island& island) { at_rest = at_rest && held.emplace_back(island.hold_if_parked()); });
    if (!at_rest) return 0;
    changed_.store(false, std::memory_order_relaxed);
    islands_.for_each([&](Island& island) { island.add_to(graph); });
  }
  if (const std::string stuck = graph.knot(); !stuck.empty())
    report_deadlock(stuck + " wait for one another");
  return graph.size();
}

void Run::note_suspect(std::string name) {
  const std::lock_guard lock{mutex_};
  auto& suspects = notes().suspects;
  if (suspects.size() < most_notes && std::ranges::find(suspects, name) == suspects.end()) {
    suspects.push_back(std::move(name));
  }
}

void Run::note_failure(const std::exception_ptr& error, const std::string& stage) {
  const std::lock_guard lock{mutex_};
  failure_of(error, stage);
}

Run::Notes& Run::notes() {
  if (!notes_) notes_ = std::make_unique<Notes>();
  return *notes_;
}

Run::Failure& Run::failure_of(const std::exception_ptr& error, const std::string& stage) {
  auto& failures = notes().failures;
  if (const auto known = std::ranges::find(failures, error, &Failure::error); known != failures.end()) {
    return *known;
  }
  if (failures.size() == most_notes) failures.erase(failures.begin());
  return failures.emplace_back(Failure{error, stage, {}});
}

std::shared_ptr<UnreadFailure> Run::watch_unread(const std::exception_ptr& error) noexcept try {
  if (holds<Cancelled>(error) || holds<Aborted>(error)) return nullptr;
  Failure& failure = failure_of(error, "");
  auto unread = failure.unread.lock();
  if (!unread) {
    const std::string place = failure.stage.empty() ? "" : " in " + failure.stage;
    failure.unread = unread =
        std::make_shared<UnreadFailure>("stream failed" + place + ": " + describe(error));
  }
  return unread;
} catch (const std::bad_alloc&) {
  return nullptr;  // only a line of the log is at stake
}

}  // namespace penstock::detail
