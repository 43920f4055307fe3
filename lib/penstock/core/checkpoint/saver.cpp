#include <penstock/core/checkpoint/saver.hpp>

#include <penstock/core/checkpoint/errors.hpp>
#include <penstock/core/log.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/core/scheduler/island.hpp>

#include <algorithm>

namespace penstock {

SavePlan::SavePlan(const CheckpointOptions& options) : options_(options) {
  require(options.every > Duration::zero(), "checkpoints need an interval above zero");
  require(options.patience > Duration::zero(), "checkpoints need a patience above zero");
}

}  // namespace penstock

namespace penstock::detail {

namespace {

constexpr Duration first_grace = std::chrono::milliseconds{1};

class DriveSaves : public Stage<void, void> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;

  explicit DriveSaves(std::shared_ptr<Saver> saver) : saver_(std::move(saver)) {}
  DriveSaves(DriveSaves&&) noexcept = default;
  ~DriveSaves() {
    if (saver_) saver_->stop();
  }

  void start(Context& context) { saver_->start(context); }
  Ack ready(auto& next) {
    try {
      saver_->advance(next.context());
    } catch (...) {
      next.context().chain().run->abort(std::current_exception());
    }
    return Ack::pause;
  }

 private:
  std::shared_ptr<Saver> saver_;
};

/// Keeps the islands of some runs from running, if all are parked.
class Standstill {
 public:
  explicit Standstill(const std::vector<std::shared_ptr<Run>>& runs) {
    for (const auto& run : runs) holds_ = holds_ && run->claim_islands(islands_);
  }
  Standstill(const Standstill&) = delete;
  Standstill& operator=(const Standstill&) = delete;
  ~Standstill() {
    for (const auto& island : islands_) island->unclaim();
  }

  explicit operator bool() const { return holds_; }

 private:
  std::vector<std::shared_ptr<Island>> islands_;
  bool holds_ = true;
};

}  // namespace

void SaveTicket::start(AnyStagePointer stage, LinkBase* link) {
  slot.stage = stage;
  slot.link = link;
  slot.phase = SaveSlot::Phase::running;
  slot.entry.reset();
}

Saver::Saver(const SavePlan& plan, const Clock& clock)
    : options_(plan.options()),
      target_(plan.open()),
      roster_(target_->load(), clock),
      saves_at_both_ends_(target_->saves_at_both_ends) {
  roster_.set_replays(target_->replays);
  lets_sources_end_ = !saves_at_both_ends_;
  // A sink must know where it began before it writes anything.
  awaits_first_save_ = saves_at_both_ends_ && !roster_.is_restored();
  if (awaits_first_save_) pause_ = Pause::all;
}

void Saver::put_first_save_off() {
  pause_ = Pause::none;
  may_save_ = false;
}

void Saver::save_first() {
  may_save_ = true;
  const std::lock_guard lock{mutex_};
  driver_.wake();
}

void Saver::join(Materializer& materializer) {
  if (is_built_) throw CannotSave{"a playback with checkpoints takes no query once it has been run"};
  materializer.saver = this;
  materializer.run().be_saved_by(shared_from_this());
  runs_.insert(runs_.begin(), materializer.run().weak_from_this());
}

SaveSlot& Saver::enlist(const Roster::Stage& stage) {
  SaveSlot& slot = roster_.enlist(stage);
  const StageTable& table = *stage.stage.table;
  // A new connection does not go back, so it needs any header again.
  has_connection_ = has_connection_ || table.receives != nullptr;
  needs_sinks_to_go_back_ = needs_sinks_to_go_back_ || slot.needs_its_sink_to_go_back;
  if (has_connection_ && needs_sinks_to_go_back_) roster_.set_replays(false);
  if (table.receives != nullptr && table.receives(stage.stage.stage)) roster_.set_replays(false);
  if (!table.is_origin) return slot;
  const bool follows_real_time = table.follows_the_clock && !stage.is_on_event_time;
  const bool replays = table.persist != nullptr && !slot.is_forgettable && !slot.is_transit &&
                       !table.accepts && !follows_real_time;
  if (!replays) roster_.set_replays(false);
  slot.can_be_asked_again = replays || table.acknowledgement != nullptr;
  if (table.only_paces || slot.had_ended) return slot;
  slot.is_open_origin = true;
  ++open_origins_;
  accepting_origins_ += table.accepts ? 1 : 0;
  return slot;
}

void Saver::build_driver(Materializer& materializer) {
  is_built_ = true;
  roster_.close();

  const Scoped apart{materializer.place, materializer.new_place()};
  const Scoped on_the_engines_clock{materializer.timing, {}};
  using Driver = Link<DriveSaves, ChainEnd>;
  materializer.drive(Seam<void>{Driver{{"checkpoints"}, nullptr, DriveSaves{shared_from_this()}, {}}});
}

bool Saver::pauses(const SaveSlot& slot) const {
  const Pause pause = pause_.load(std::memory_order_acquire);
  const StageTable& table = *slot.stage.table;
  if (pause == Pause::none) return false;
  if (pause == Pause::all) return table.is_origin || slot.hosts_bare_source;
  return table.is_origin && !table.only_paces && !(pause == Pause::closing && table.accepts);
}

bool Saver::holds_back_end(SaveSlot& origin) {
  if (lets_sources_end_) return false;
  if (!std::exchange(origin.is_open_origin, false)) return origin.is_at_its_end;
  const bool is_last = --open_origins_ == 0;
  origin.is_at_its_end = is_last || is_shutting_down_;
  accepting_origins_ -= origin.stage.table->accepts ? 1 : 0;
  if (is_last) input_has_ended_ = true;
  if (origin.is_at_its_end) save_soon();
  return origin.is_at_its_end;
}

void Saver::note_ended(SaveSlot& slot) noexcept {
  slot.phase = SaveSlot::Phase::ended;
  if (!std::exchange(slot.is_open_origin, false)) return;
  --open_origins_;
  accepting_origins_ -= slot.stage.table->accepts ? 1 : 0;
}

void Saver::note_rest() noexcept {
  ++rests_;
  const std::lock_guard lock{mutex_};
  driver_.wake();
}

void Saver::note_failure(const SaveSlot& slot, const std::exception_ptr& error) noexcept {
  if (slot.is_forgettable || has_failed_) return;
  const std::lock_guard lock{mutex_};
  if (has_failed_) return;
  failed_ = &slot;
  failure_ = error;
  has_failed_ = true;
}

void Saver::note_demand(const SaveSlot& slot) noexcept {
  if (!slot.stage.table->only_paces) wants_input_ = true;
}

void Saver::save_soon() {
  is_wanted_ = true;
  const std::lock_guard lock{mutex_};
  driver_.wake();
}

bool Saver::begin_shutdown() {
  const std::lock_guard lock{mutex_};
  if (has_stopped_ || !saves_at_both_ends_) return false;
  is_shutting_down_ = true;
  driver_.wake();
  return true;
}

void Saver::start(Context& context) {
  {
    const std::lock_guard lock{mutex_};
    driver_ = context.passive_waker();
  }
  driver_island_ = context.chain().island;
  due_ = later(context.now(), options_.every);
}

void Saver::stop() noexcept {
  awaited_.clear();
  acknowledgements_.clear();
  target_.reset();
  const std::lock_guard lock{mutex_};
  has_stopped_ = true;
  driver_ = {};
}

void Saver::advance(Context& context) {
  while (!is_done_) {
    if (occasion_ == Occasion::none) {
      const Occasion occasion = next_occasion(context);
      if (occasion == Occasion::none) return;
      begin(occasion, context);
    }
    if (!is_storing_ && !take_save(context)) return;
    if (is_storing_ && !store(context)) return;
    conclude(context);
  }
}

Saver::Occasion Saver::next_occasion(Context& context) {
  const bool is_wanted = is_wanted_.exchange(false);
  if (!may_save_ && !is_shutting_down_ && !input_has_ended_) return Occasion::none;
  if (awaits_first_save_ && may_save_) return Occasion::first;
  if (is_shutting_down_) return Occasion::shutdown;
  if (input_has_ended_ && !lets_sources_end_) return Occasion::end_of_input;
  if ((is_wanted && !knows_of_failure_) || (!has_failed_ && target_->wants_save(context)))
    return Occasion::routine;
  return due_ != TimePoint::max() && context.reached(due_) ? Occasion::routine : Occasion::none;
}

void Saver::begin(Occasion occasion, const Context& context) {
  occasion_ = occasion;
  in_the_way_ = "a source that does not pause";
  deadline_ = later(context.now(), options_.patience);
  rests_before_ = rests_;
  wants_input_ = false;
  grace_ = first_grace;
  next_change_ = later(context.now(), grace_);
  set_pause(occasion == Occasion::first      ? Pause::all
            : occasion == Occasion::shutdown ? Pause::closing
                                             : Pause::sources);
}

bool Saver::take_save(Context& context) {
  if (!may_save_) return true;  // nothing has been read
  if (has_failed_) {
    // As a rule the run is about to fail, and then that is all there is to say.
    in_the_way_ = "a failure in " + failed_->name + ": " + describe(failure_);
    if (std::exchange(knows_of_failure_, true) && occasion_ == Occasion::routine) give_up();
    return true;
  }
  if (pause_ == Pause::closing) {
    if (accepting_origins_ != 0) return false;
    set_pause(Pause::sources);
  }
  if (try_save()) {
    is_storing_ = true;
    if (occasion_ == Occasion::routine) set_pause(Pause::none);
    return true;
  }

  if (context.reached(deadline_)) {
    // A last save holds up no source, so it waits for as long as the run gets on.
    const std::uint64_t rests = rests_;
    const bool gets_on = std::exchange(rests_before_, rests) != rests || !was_at_rest_;
    if (occasion_ == Occasion::routine || !gets_on) {
      give_up();
      return true;
    }
    if (occasion_ != Occasion::first && missed_++ == options_.max_missed.value) complain();
    deadline_ = later(context.now(), options_.patience);
    context.wake();
  }
  if (occasion_ != Occasion::first && grace_ < options_.patience && context.reached(next_change_)) {
    // Only a run that does not come to rest needs its bare sources paused, and only one that is stuck so
    // needs them.
    if (was_at_rest_ == (pause_ == Pause::all)) set_pause(was_at_rest_ ? Pause::sources : Pause::all);
    next_change_ = later(context.now(), grace_ += grace_ / 2);
    context.wake();
  }
  return false;
}

bool Saver::try_save() {
  const Standstill standstill{runs()};
  was_at_rest_ = static_cast<bool>(standstill);
  if (!standstill || has_failed_) return false;
  if (spills != 0) {
    in_the_way_ = "a stage that has pushed without demand";
    return false;
  }
  auto taken = roster_.take_save();
  if (const SaveSlot* const* slot = std::get_if<const SaveSlot*>(&taken)) {
    in_the_way_ = (*slot)->name;
    return false;
  }

  save_ = std::get<Save>(std::move(taken));
  for (const SaveSlot& slot : roster_.slots()) {
    if (slot.phase != SaveSlot::Phase::running || slot.link == nullptr) continue;
    const auto [table, stage] = slot.stage;
    if (table->commit != nullptr) {
      if (auto done = table->commit(stage, *slot.link)) awaited_.emplace_back(*std::move(done));
      slot.link->passive_waker().wake();
    }
    if (table->acknowledgement != nullptr) acknowledgements_.push_back(table->acknowledgement(stage));
  }
  return true;
}

bool Saver::store(Context& context) {
  for (;;) {
    for (; !awaited_.empty(); awaited_.pop_back()) {
      if (awaited_.back().poll(context) == nullptr) return false;
      awaited_.back().take().get();
    }
    if (!save_) break;
    awaited_.emplace_back(target_->store(*std::exchange(save_, std::nullopt), context));
  }
  std::erase(acknowledgements_, nullptr);
  std::function<void()> all;
  if (!acknowledgements_.empty()) {
    all = [each = std::exchange(acknowledgements_, {})] {
      for (const auto& acknowledge : each) acknowledge();
    };
  }
  target_->acknowledge(all);
  is_storing_ = false;
  missed_ = 0;
  last_complaint_.clear();
  return true;
}

void Saver::give_up() {
  if (occasion_ == Occasion::first) throw CannotSave{complaint()};
  // A run that asks for no input is held up by a slow stage, and a crash would cost it no more later than
  // now.
  const bool goes_on = occasion_ == Occasion::routine && (knows_of_failure_ || wants_input_);
  if (goes_on && missed_++ >= options_.max_missed.value) {
    const char* const way_out = knows_of_failure_
                                    ? "keep the failure and its recovery inside a part that is forgettable()"
                                    : "raise `patience`, or call forgettable() on that part";
    throw CannotSave{complaint() + "; it has missed " + std::to_string(missed_) + " saves in a row (" +
                     way_out + ", or raise `max_missed`)"};
  }
  complain();
}

std::string Saver::complaint() const { return "cannot save the run, because of " + in_the_way_; }

void Saver::complain() {
  if (std::exchange(last_complaint_, complaint()) != complaint())
    log_message(last_complaint_ + "; a crash would go back to the last save");
}

void Saver::conclude(const Context& context) {
  const Occasion occasion = std::exchange(occasion_, Occasion::none);
  // A save from while the stages end would keep the next run from going on with more input. So one is made
  // only if that takes long.
  const Duration interval = input_has_ended_ ? std::max(options_.every, options_.patience) : options_.every;
  due_ = later(context.now(), has_failed_ ? options_.patience : interval);
  if (occasion == Occasion::first) awaits_first_save_ = false;
  if (occasion == Occasion::end_of_input || occasion == Occasion::shutdown) lets_sources_end_ = true;
  if (occasion == Occasion::shutdown) {
    is_done_ = true;
    for (const auto& run : runs()) run->mark_saved_for_good();
    context.chain().run->drain_sources();
  }
  set_pause(Pause::none);
}

void Saver::set_pause(Pause pause) {
  if (pause_.exchange(pause) == pause) return;
  for (const auto& run : runs()) run->wake_all();
}

std::vector<std::shared_ptr<Run>> Saver::runs() const {
  std::vector<std::shared_ptr<Run>> alive;
  for (const auto& known : runs_) {
    if (auto run = known.lock()) alive.push_back(std::move(run));
  }
  return alive;
}

}  // namespace penstock::detail
