#include <penstock/hot/detail/conductor.hpp>

#include <algorithm>

namespace penstock::detail {
namespace {

/// Whether an input is still to be waited for: it has no event yet, and has not been silent too long.
bool awaited(const PlaybackInput& input) { return !input.kept_time && input.running() && !input.idle; }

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

void Conductor::prepare(Materializer& materializer) {
  for (const auto& input : inputs_) input->prepare(materializer);
}

void Conductor::start(Context& context) {
  actors_.open(context.waker());
  for (const auto& input : inputs_) input->start(context);
}

void Conductor::close() {
  if (std::exchange(closed_, true)) return;
  inputs_.clear();
  abort_queries_();
  topics_.clear();
  actors_.close();
}

bool Conductor::advance(Context& context) {
  constexpr std::uint32_t steps_in_a_slice = 64;
  for (std::uint32_t steps = 0; context.keep_going(steps);) {
    steps = 1;
    // The queries start once the clock has been set.
    if (began_ && actors_.run_one()) {
      steps = steps_in_a_slice;
    } else if (began_ && !actors_.has_actors()) {
      return true;
    } else if (!step(context) && (!began_ || actors_.sleep())) {
      break;
    }
  }
  return false;
}

bool Conductor::step(Context& context) {
  try {
    if (!topics_.ending() && !read_inputs(context)) return false;
    if (began_) return move_on(context);
  } catch (...) {
    end_inputs(std::current_exception());
    if (began_) return true;
  }
  const PlaybackInput* const first = earliest_input();
  if (!options_.start && first == nullptr && !topics_.ending()) return false;
  latest_ = options_.start.value_or(first != nullptr ? first->kept_time.value_or(latest_) : TimePoint{});
  clock_.start_at(latest_);
  began_ = {context.now(), latest_};
  return true;
}

bool Conductor::read_inputs(Context& context) {
  for (const auto& input : inputs_) {
    if (!input->kept_time && input->running()) horizon_ = horizon_for(*input);
    input->poll();
    watch_silence(*input, context);
  }
  if (std::ranges::none_of(inputs_, [](const auto& input) { return input->kept_time || input->running(); })) {
    if (began_ && actors_.has_work()) return false;
    const bool cut_short = context.chain().run->cut_short();
    end_inputs(cut_short ? no_result(*context.chain().run) : nullptr);
  }
  return std::ranges::none_of(inputs_, [](const auto& input) { return awaited(*input); });
}

TimePoint Conductor::horizon_for(const PlaybackInput& polled) const {
  TimePoint horizon = began_ ? TimePoint::max() : TimePoint::min();
  for (const auto& input : inputs_) {
    if (input.get() == &polled) continue;
    if (awaited(*input) || (!input->kept_time && input->running() && input->woken())) return TimePoint::min();
    horizon = std::min(horizon, input->kept_time.value_or(horizon));
  }
  return horizon;
}

PlaybackInput* Conductor::earliest_input() const {
  PlaybackInput* first = nullptr;
  for (const auto& input : inputs_) {
    if (input->kept_time && (first == nullptr || input->kept_time < first->kept_time)) first = input.get();
  }
  return first;
}

bool Conductor::move_on(Context& context) {
  if (actors_.has_work()) return true;
  const Topics::Holdup holdup = topics_.review(clock_);
  PlaybackInput* const first = earliest_input();
  const bool all_silent = first == nullptr && !topics_.ending();
  const TimePoint event =
      first != nullptr && !holdup.full ? first->kept_time.value_or(TimePoint::max()) : TimePoint::max();
  const TimePoint alarm = clock_.next_alarm();
  if (!may_move_to(std::min(event, alarm), all_silent || holdup.outside, context)) return false;
  if (actors_.has_work()) return true;
  if (event < alarm) {
    first->play_kept();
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

void Conductor::end_inputs(const std::exception_ptr& error) {
  inputs_.clear();
  topics_.end(error);
}

}  // namespace penstock::detail
