#include <penstock/inspect/detail/recorder.hpp>

#include <penstock/inspect/detail/text.hpp>

#include <algorithm>

namespace penstock::detail::survey {
namespace {

using inspect::StageReading;

constexpr std::size_t most_spans = 10'000;

bool is_boundary(const Surveyor& surveyor, std::size_t node) {
  return surveyor.map().diagram.nodes[node].boundary;
}

// A pipe with no gauge is beside a boundary.
Traffic traffic_in(Surveyor& surveyor, const Pipe& pipe) {
  if (pipe.gauge != nullptr) return pipe.gauge->traffic.load(std::memory_order_relaxed);
  const bool enters = is_boundary(surveyor, pipe.to);
  const auto ring = surveyor.ring_of(enters ? pipe.to : pipe.from);
  return ring.written - ring.read >= (enters ? ring.window : 1) ? Traffic::paused : Traffic::wanted;
}

/// What the pipes on one side of a stage say.
struct Side {
  bool exists = false;
  bool open = false;
  bool wanted = false;
  bool held = false;

  void add(Traffic traffic) {
    exists = true;
    open = open || traffic != Traffic::ended;
    wanted = wanted || traffic == Traffic::wanted;
    held = held || traffic == Traffic::paused || traffic == Traffic::passing;
  }
};

/// What the time of a stage that is not running counts as; null once it has ended.
Duration StageReading::*state_of(const Side& in, const Side& out, bool boundary) {
  if (!(out.exists ? out : in).open) return nullptr;
  if (out.held) return &StageReading::backpressured;
  if (in.wanted) return &StageReading::starved;
  // A boundary that neither side is using has a reader that waits for a thread.
  return boundary ? &StageReading::backpressured : &StageReading::waiting;
}

}  // namespace

bool is_counted(const Surveyor& surveyor, const Pipe& pipe) {
  return pipe.gauge != nullptr || pipe.tally != nullptr || is_boundary(surveyor, pipe.to) ||
         is_boundary(surveyor, pipe.from);
}

std::uint64_t elements_through(Surveyor& surveyor, const Pipe& pipe) {
  if (pipe.gauge != nullptr) return pipe.gauge->count.load(std::memory_order_relaxed);
  if (pipe.tally != nullptr) return pipe.tally->count();
  return is_boundary(surveyor, pipe.to) ? surveyor.ring_of(pipe.to).written
                                        : surveyor.ring_of(pipe.from).read;
}

std::uint64_t elements_emitted(Surveyor& surveyor) {
  std::uint64_t count = 0;
  for (const Pipe& pipe : surveyor.map().pipes) {
    if (!surveyor.map().has_inlet(pipe.from)) count += elements_through(surveyor, pipe);
  }
  return count;
}

void Recorder::follow(std::shared_ptr<Surveyor> surveyor) {
  const inspect::Diagram& diagram = surveyor->map().diagram;
  if (!surveyor_) {
    sum_.diagram = diagram;
    timelines_.resize(diagram.islands);
    for (const auto& node : diagram.nodes) {
      if (node.boundary) sum_.boundaries.push_back({.node = sum_.stages.size()});
      sum_.stages.push_back({.name = node.name});
    }
  } else if (diagram.nodes.size() != sum_.stages.size() || diagram.islands != timelines_.size()) {
    throw Error{"inspect::compare needs the same stages in every run, and this pipeline's have changed"};
  } else {
    add_counts(sum_);
  }
  surveyor_ = std::move(surveyor);
  last_sample_ = std::chrono::steady_clock::now();
}

void Recorder::sample(Duration longest) {
  const TimePoint now = std::chrono::steady_clock::now();
  const Duration step = std::min(now - std::exchange(last_sample_, now), longest);
  const std::vector<std::size_t> busy = surveyor_->busy_nodes();
  std::vector<Side> in(sum_.stages.size());
  std::vector<Side> out(sum_.stages.size());
  for (const Pipe& pipe : surveyor_->map().pipes) {
    const Traffic traffic = traffic_in(*surveyor_, pipe);
    out[pipe.from].add(traffic);
    // An element that is passing has moved the actor on since it was looked at.
    in[pipe.to].add(traffic == Traffic::passing ? Traffic::wanted : traffic);
  }
  for (std::size_t node = 0; node < sum_.stages.size(); ++node) {
    if (std::ranges::find(busy, node) != busy.end()) {
      sum_.stages[node].busy += step;
    } else if (const auto state = state_of(in[node], out[node], is_boundary(*surveyor_, node))) {
      // Taps are read one after another, so a stage of a running actor can seem to be waiting.
      const auto shares_actor = [&](std::size_t other) {
        return sum_.diagram.nodes[other].island == sum_.diagram.nodes[node].island;
      };
      const bool displaced = state == &StageReading::waiting && std::ranges::any_of(busy, shares_actor);
      sum_.stages[node].*(displaced ? &StageReading::backpressured : state) += step;
    }
  }
  for (const std::size_t node : busy) {
    // A boundary's own time is spent on both its sides.
    if (!is_boundary(*surveyor_, node)) extend_timeline(node, step);
  }
  sample_boundaries(step);
  sum_.elapsed += step;
  ++sum_.samples;
}

void Recorder::sample_boundaries(Duration step) {
  std::size_t in_all = 0;
  for (inspect::BoundaryReading& boundary : sum_.boundaries) {
    const auto ring = surveyor_->ring_of(boundary.node);
    const std::size_t buffered = ring.written - ring.read;
    boundary.peak = std::max(boundary.peak, buffered);
    boundary.fill +=
        seconds(step) * std::min(1.0, share(static_cast<double>(buffered), static_cast<double>(ring.window)));
    in_all += buffered;
  }
  sum_.peak_buffered = std::max(sum_.peak_buffered, in_all);
}

void Recorder::extend_timeline(std::size_t node, Duration step) {
  auto& spans = timelines_[sum_.diagram.nodes[node].island];
  if (!spans.empty() && spans.back().end == sum_.elapsed && spans.back().node == node) {
    spans.back().end = sum_.elapsed + step;
    return;
  }
  if (spans.size() == most_spans) spans.pop_front();
  spans.push_back({node, sum_.elapsed, sum_.elapsed + step});
}

void Recorder::add_counts(inspect::Readings& readings) const {
  for (const Pipe& pipe : surveyor_->map().pipes) {
    const std::uint64_t count = elements_through(*surveyor_, pipe);
    readings.stages[pipe.from].out += count;
    readings.stages[pipe.to].in += count;
  }
}

inspect::Readings Recorder::readings() const {
  inspect::Readings readings = sum_;
  add_counts(readings);
  for (inspect::BoundaryReading& boundary : readings.boundaries) {
    const auto ring = surveyor_->ring_of(boundary.node);
    boundary.buffered = ring.written - ring.read;
    boundary.window = ring.window;
    boundary.fill = share(boundary.fill, seconds(readings.elapsed));
  }
  for (const auto& spans : timelines_) readings.timelines.emplace_back(spans.begin(), spans.end());
  return readings;
}

}  // namespace penstock::detail::survey
