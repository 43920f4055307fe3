#include <penstock/hot/detail/conductor.hpp>

#include <penstock/core/checkpoint/saver.hpp>

#include <algorithm>

namespace penstock::detail {
namespace {

bool to_be_read(const PlaybackInput& input) { return !input.kept_time && input.running(); }

void watch_silence(PlaybackInput& input, Context& context) {
  input.idle = false;
  if (input.kept_time || input.woken() || input.options.idle == Duration::max()) return;
  if (!input.silent_since) input.silent_since = context.now();
  input.idle = context.reached(later(*input.silent_since, input.options.idle));
}

Duration at_speed(Duration time, double speed) {
  const std::chrono::duration<double, std::nano> scaled = time / speed;
  return scaled < Duration::max() / 2 ? std::chrono::ceil<Duration>(scaled) : Duration::max();
}

}  // namespace

Conductor::Conductor(Engine& playback, const PlaybackOptions& options, std::function<void()> abort_queries)
    : playback_(playback),
      actors_(static_cast<SerialExecutor&>(playback.executor())),
      clock_(static_cast<EventClock&>(playback.clock())),
      options_(options),
      abort_queries_(std::move(abort_queries)),
      topics_(options.buffer.value) {}

void Conductor::add(std::unique_ptr<PlaybackInput> input) {
  inputs_.push_back(std::move(input));
  to_read_.push_back(inputs_.size() - 1);
}

void Conductor::prepare(Materializer& materializer) {
  for (const auto& input : inputs_) input->prepare(materializer);
}

void Conductor::start(Context& context) {
  actors_.open(context.waker());
  for (const auto& input : inputs_) input->start(context);
}

void Conductor::persist(Archive& archive) {
  if (topics_.ending()) return archive.postpone();
  std::optional<TimePoint> time = began_ ? std::optional{clock_.present} : std::nullopt;
  archive(time, latest_, played_);
  for (const auto& input : inputs_) input->persist(archive);
  if (!archive.restoring() || !time) return;
  options_.start = time;
  saved_latest_ = latest_;
}

void Conductor::close() {
  if (std::exchange(closed_, true)) return;
  drop_inputs();
  abort_queries_();
  topics_.clear();
  actors_.close();
}

bool Conductor::advance(Context& context) {
  constexpr std::uint32_t steps_in_a_slice = 64;
  for (const auto& input : inputs_) {
    if (input->kept_time) input->poll();  // with no demand, for its wakes and timers
  }
  for (std::uint32_t steps = 0; context.keep_going(steps);) {
    steps = 1;
    // The queries start once the clock has been set.
    if (began_ && actors_.run_one()) {
      steps = steps_in_a_slice;
    } else if (began_ && !actors_.has_actors()) {
      return true;
    } else if (!step(context) && (!began_ || (!send_mark() && actors_.sleep()))) {
      return false;
    }
  }
  if (began_ && !actors_.has_work() && !clock_.is_held()) send_mark();
  return false;
}

bool Conductor::send_mark() {
  const bool has_moved = std::exchange(marked_, clock_.present) != clock_.present;
  return (has_moved || clock_.wants_mark()) && clock_.send_mark();
}

bool Conductor::step(Context& context) {
  try {
    if (!topics_.ending() && !read_inputs(context)) return false;
    if (began_) return move_on(context);
  } catch (...) {
    end_inputs(std::current_exception());
    if (began_) return true;
  }
  if (!options_.start && kept_.empty() && !topics_.ending()) return false;
  latest_ = options_.start.value_or(kept_.empty() ? TimePoint{} : earliest_time());
  clock_.start_at(latest_);
  latest_ = saved_latest_.value_or(latest_);
  if (clock_.saver) clock_.saver->save_first();
  began_ = {context.now(), latest_};
  return true;
}

bool Conductor::read_inputs(Context& context) {
  for (const std::size_t number : to_read_) {
    PlaybackInput& input = *inputs_[number];
    horizon_ = horizon_for(input);
    input.poll();
    if (!input.kept_time && !input.running() && context.cut_short()) {
      // It may have had events that belong before those of the others.
      kept_ = {};
      to_read_.clear();
      break;
    }
    watch_silence(input, context);
    if (input.kept_time) kept_.emplace(*input.kept_time, number);
  }
  std::erase_if(to_read_, [this](std::size_t number) { return !to_be_read(*inputs_[number]); });
  if (kept_.empty() && to_read_.empty()) {
    if (began_ && actors_.has_work()) return false;
    const bool cut_short = context.chain().run->cut_short();
    end_inputs(cut_short ? no_result(*context.chain().run) : nullptr);
  }
  return std::ranges::all_of(to_read_, [this](std::size_t number) { return inputs_[number]->idle; });
}

TimePoint Conductor::horizon_for(const PlaybackInput& polled) const {
  const auto may_have_an_event = [&](std::size_t number) {
    const PlaybackInput& other = *inputs_[number];
    return &other != &polled && to_be_read(other) && (!other.idle || other.woken());
  };
  const bool waits = !began_ || (clock_.saver && clock_.saver->awaits_first_save());
  return waits || std::ranges::any_of(to_read_, may_have_an_event) ? TimePoint::min() : earliest_time();
}

TimePoint Conductor::earliest_time() const { return kept_.empty() ? TimePoint::max() : kept_.top().first; }

void Conductor::play_earliest() {
  const std::size_t number = to_read_.emplace_back(kept_.top().second);
  kept_.pop();
  inputs_[number]->play_kept();
}

bool Conductor::move_on(Context& context) {
  if (actors_.has_work()) return true;
  if (clock_.is_held() || (clock_.saver && clock_.saver->awaits_first_save())) return false;
  const Topics::Holdup holdup = topics_.review();
  const bool all_silent = kept_.empty() && !topics_.ending();
  const TimePoint event = holdup.full ? TimePoint::max() : earliest_time();
  const TimePoint alarm = clock_.next_alarm();
  if (!may_move_to(std::min(event, alarm), all_silent || holdup.outside, context)) return false;
  if (actors_.has_work()) return true;
  if (event < alarm) {
    play_earliest();
  } else {
    clock_.ring_next_alarm();
    if (all_silent) latest_ = std::max(latest_, alarm);
  }
  return true;
}

bool Conductor::may_move_to(TimePoint time, bool in_real_time, Context& context) {
  if (!in_real_time) {
    waiting_since_.reset();
  } else if (!waiting_since_) {
    waiting_since_ = {context.now(), clock_.now()};
  }
  if (time == TimePoint::max()) return false;
  if (time <= clock_.now()) return true;
  if (actors_.has_threads() && playback_.blocking_pool().working()) return false;
  const auto due = [&](const std::optional<Moment>& from, double speed) {
    return !from || context.reached(later(from->host, at_speed(time - from->event, speed)));
  };
  return due(waiting_since_, 1) && (flat_out() || due(began_, options_.speed));
}

void Conductor::drop_inputs() {
  kept_ = {};
  to_read_.clear();
  inputs_.clear();
}

void Conductor::end_inputs(const std::exception_ptr& error) {
  drop_inputs();
  topics_.end(error);
}

}  // namespace penstock::detail
