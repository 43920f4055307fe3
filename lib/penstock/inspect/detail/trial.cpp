#include <penstock/inspect/detail/trial.hpp>

#include <penstock/inspect/detail/recorder.hpp>
#include <penstock/inspect/detail/text.hpp>

#include <algorithm>
#include <ctime>

namespace penstock::detail::survey {
namespace {

using namespace std::chrono_literals;

constexpr Duration between_samples = 100us;
constexpr Duration longest_step = 500us;  // so that a sample which comes late does not outweigh the rest
constexpr double latencies_wanted = 2000;
constexpr std::uint64_t enough_to_count = 100;
constexpr int patience = 10;  // samples, for a stream whose first element is late

TimePoint now() { return std::chrono::steady_clock::now(); }

class Meter {
 public:
  [[nodiscard]] Pace pace(double count) const {
    return {share(count, seconds(now() - began_)),
            share(static_cast<double>(std::clock() - cpu_) / CLOCKS_PER_SEC, count)};
  }

 private:
  std::clock_t cpu_ = std::clock();
  TimePoint began_ = now();
};

/// For each pipe, how many elements pass it for one of the source. Those still on their way count.
std::vector<std::pair<Pipe, double>> shares_of_pipes(Surveyor& surveyor) {
  const Map& map = surveyor.map();
  const auto count = [&](const Pipe& pipe) { return static_cast<double>(elements_through(surveyor, pipe)); };
  const auto emitted = static_cast<double>(elements_emitted(surveyor));
  std::vector<double> taken(map.diagram.nodes.size());
  std::vector<double> due(taken.size());
  std::vector<std::pair<Pipe, double>> shares;
  for (const Pipe& pipe : map.pipes) {
    const std::size_t node = pipe.from;
    const double passed = !map.has_inlet(node)    ? share(count(pipe), emitted)
                          : map.one_for_one[node] ? due[node]
                                                  : due[node] * share(count(pipe), taken[node]);
    taken[pipe.to] += count(pipe);
    due[pipe.to] += passed;
    shares.emplace_back(pipe, passed);
  }
  return shares;
}

}  // namespace

/// One run. It is over, one way or another, when this goes.
class Trials::Attempt {
 public:
  Attempt(Trials& trials, Form form, Plan plan) : trials_(trials) {
    plan.admit = trials.admit_;
    surveyor = std::make_shared<Surveyor>(std::move(plan));
    check_ = trials.start_(form, surveyor);
  }
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() { stop(); }

  /// Whether it has ended by `deadline`. Throws if it has failed.
  bool ends_by(TimePoint deadline) {
    if (!surveyor->ending().wait_until(deadline)) return false;
    if (!check_) return true;
    surveyor->rethrow_refusal();
    const std::optional<bool> same = std::exchange(check_, nullptr)();
    if (const auto cause = surveyor->run().cause()) std::rethrow_exception(cause);
    if (same && ++trials_.checked_ > 1 && trials_.results_ != inspect::Results::different) {
      trials_.results_ = *same ? inspect::Results::same : inspect::Results::different;
    }
    return true;
  }

  void stop() const {
    if (surveyor->ending().ready()) return;
    surveyor->run().cancel();
    surveyor->ending().wait();
  }

  std::shared_ptr<Surveyor> surveyor;

 private:
  Trials& trials_;
  Check check_;
};

Trials::Trials(Start start, Admit admit, Duration sample)
    : start_(std::move(start)), admit_(admit), sample_(sample) {}

void Trials::profile_fused() {
  Recording recording = record({}, 0);
  Surveyor& first = *recording.first;
  const Map& map = first.map();
  if (map.pipes.empty()) {
    throw Error{
        "inspect::compare finds no seam between these stages (erase the source and the sink apart, or "
        "neither)"};
  }
  const std::uint64_t emitted = elements_emitted(first);
  if (emitted == 0)
    throw Error{"inspect::compare saw no element leave the source (if it is slow, raise `sample`)"};
  if (recording.first_ended) elements_ = emitted;
  pipes_ = shares_of_pipes(first);
  // A source can run far ahead into boundaries, so the pace is taken as late as there is enough to count.
  for (const auto& [pipe, passed] : pipes_) {
    if (passed > 0 &&
        (!counted_ || elements_through(first, pipe) >= std::min(emitted / 4 + 1, enough_to_count))) {
      counted_ = {pipe.gap, passed};
    }
  }
  for (auto& [pipe, passed] : pipes_) pipe.gauge = nullptr;
  fused_readings_ = std::move(recording.readings);
}

Trials::Recording Trials::record(const Cuts& cuts, std::uint64_t time_every) {
  Recording recording;
  Recorder recorder;
  const TimePoint deadline = now() + sample_;
  do {
    Attempt attempt{
        *this, Form::with_seams, {.cuts = cuts, .tap_everywhere = true, .time_every = time_every}};
    recorder.follow(attempt.surveyor);
    // The first run has longer if it is known to end, or has yet to emit.
    const auto may_go_on = [&] {
      const bool excused = !recording.first && (elements_ || elements_emitted(*attempt.surveyor) == 0);
      return now() < (excused ? deadline + patience * sample_ : deadline);
    };
    bool ended = false;
    while (!(ended = attempt.ends_by(now() + between_samples)) && may_go_on()) recorder.sample(longest_step);
    attempt.stop();
    attempt.surveyor->rethrow_refusal();
    std::ranges::copy(attempt.surveyor->latencies(), std::back_inserter(recording.latencies));
    if (recording.first) continue;
    recording.first = attempt.surveyor;
    recording.first_ended = ended;
  } while (now() < deadline);
  recording.readings = recorder.readings();
  return recording;
}

Pace Trials::time(const Arrangement& arrangement) {
  return elements_ ? time_whole_runs(arrangement) : time_a_sample(arrangement.cuts);
}

Pace Trials::time_whole_runs(const Arrangement& arrangement) {
  const TimePoint enough = now() + sample_ / 2;
  const Meter meter;
  std::uint64_t elements = 0;
  do {
    Attempt attempt{*this, arrangement.form, {.cuts = arrangement.cuts}};
    if (!attempt.ends_by(now() + 30s + patience * sample_)) {
      throw Error{"inspect::compare gave up on a run that did not end, though the first did"};
    }
    elements += *elements_;
  } while (now() < enough);
  return meter.pace(static_cast<double>(elements));
}

Pace Trials::time_a_sample(const Cuts& cuts) {
  const Meter from_the_start;
  Attempt attempt{*this, Form::with_seams, {.cuts = cuts, .taps = {counted_->gap}}};
  const auto emitted = [&] {
    std::uint64_t count = 0;  // where the gap is cut, that of its later side
    for (const Pipe& pipe : attempt.surveyor->map().pipes) {
      if (pipe.gap == counted_->gap) count = elements_through(*attempt.surveyor, pipe);
    }
    return static_cast<double>(count) / counted_->passed;
  };
  // At first the windows of the boundaries are still growing.
  attempt.ends_by(now() + sample_ / 5);
  const Meter once_full;
  const double before = emitted();
  const bool ended = attempt.ends_by(now() + sample_ - sample_ / 5);
  return ended ? from_the_start.pace(emitted()) : once_full.pace(emitted() - before);
}

void Trials::profile(const Arrangement& arrangement, inspect::Layout& layout) {
  const double expected = layout.rate.median * seconds(sample_);
  // An odd stride, so that it does not fall into step with batches.
  Recording recording =
      record(arrangement.cuts, static_cast<std::uint64_t>(expected / latencies_wanted) | 1U);
  layout.readings = std::move(recording.readings);
  std::vector<Duration>& times = recording.latencies;
  if (times.empty()) return;
  std::ranges::sort(times);
  layout.p50 = times[times.size() / 2];
  layout.p99 = times[times.size() * 99 / 100];
}

}  // namespace penstock::detail::survey
