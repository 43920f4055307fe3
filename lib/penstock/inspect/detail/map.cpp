#include <penstock/inspect/detail/map.hpp>

#include <penstock/inspect/detail/purity.hpp>

#include <algorithm>
#include <map>
#include <numeric>
#include <string_view>

namespace penstock::detail::survey {
namespace {

using Role = Built::Role;

class Merger {
 public:
  Merger(const std::vector<Built>& built, std::vector<Pipe> pipes)
      : built_(built), pipes_(std::move(pipes)), merged_into_(built.size()) {
    std::iota(merged_into_.begin(), merged_into_.end(), 0);
    for (const Built& stage : built) {
      const Attributes attributes{stage.given_name, nullptr};
      names_.push_back(describe(stage.label, &attributes));
      one_for_one_.push_back(stage.role == Role::boundary || is_one_for_one(stage.label.kind));
    }
  }

  // A fan-out is built as the end of one chain and the sources of others.
  void join_junctions() {
    std::map<const void*, std::size_t> writer_of;
    for (std::size_t i = 0; i < built_.size(); ++i) {
      for (const void* edge : built_[i].writes) writer_of[edge] = i;
    }
    for (std::size_t i = 0; i < built_.size(); ++i) {
      if (const auto writer = writer_of.find(built_[i].reads); writer != writer_of.end())
        merge(i, writer->second);
    }
  }

  void join_the_untapped() {
    const auto untapped = [&](const Pipe& pipe) {
      return pipe.gauge == nullptr && built_[pipe.from].role != Role::boundary &&
             built_[pipe.to].role != Role::boundary;
    };
    for (auto pipe = pipes_.begin(); (pipe = std::ranges::find_if(pipes_, untapped)) != pipes_.end();) {
      names_[pipe->from] += " | " + names_[pipe->to];
      one_for_one_[pipe->from] = one_for_one_[pipe->from] && one_for_one_[pipe->to];
      merge(pipe->to, pipe->from);
    }
  }

  Map finish() {
    Map map;
    map.node_of.assign(built_.size(), Map::none);
    std::vector<std::size_t> places;
    for (const std::size_t i : in_order_of_flow()) {
      map.node_of[i] = map.diagram.nodes.size();
      const auto island =
          static_cast<std::size_t>(std::ranges::find(places, built_[i].place) - places.begin());
      if (island == places.size()) places.push_back(built_[i].place);
      map.diagram.nodes.push_back({names_[i], island, built_[i].role == Role::boundary});
      map.one_for_one.push_back(one_for_one_[i]);
    }
    map.diagram.islands = places.size();
    for (std::size_t i = 0; i < built_.size(); ++i) map.node_of[i] = map.node_of[merged_into_[i]];
    for (Pipe& pipe : pipes_) {
      pipe.from = map.node_of[pipe.from];
      pipe.to = map.node_of[pipe.to];
    }
    std::ranges::stable_sort(pipes_, {}, &Pipe::from);
    for (const Pipe& pipe : pipes_) map.diagram.edges.push_back({pipe.from, pipe.to});
    map.pipes = std::move(pipes_);
    return map;
  }

 private:
  [[nodiscard]] std::vector<Pipe> pipes_at(std::size_t Pipe::*end, std::size_t stage) const {
    std::vector<Pipe> found;
    std::ranges::copy_if(pipes_, std::back_inserter(found),
                         [&](const Pipe& pipe) { return pipe.*end == stage; });
    return found;
  }

  void merge(std::size_t gone, std::size_t kept) {
    std::ranges::replace(merged_into_, gone, kept);
    for (Pipe& pipe : pipes_) {
      if (pipe.from == gone) pipe.from = kept;
      if (pipe.to == gone) pipe.to = kept;
    }
    std::erase_if(pipes_, [](const Pipe& pipe) { return pipe.from == pipe.to; });
  }

  /// Each is listed when all that feed it are. In a cycle none is, so one that is fed goes first.
  [[nodiscard]] std::vector<std::size_t> in_order_of_flow() const {
    std::vector<std::size_t> left;
    for (std::size_t i = built_.size(); i-- > 0;) {
      // A whole graph leaves an empty source, which leads nowhere, to stand in for it.
      const bool stand_in = built_[i].role == Role::source && pipes_at(&Pipe::from, i).empty() &&
                            std::string_view{built_[i].label.kind} == "source::empty" && built_.size() > 1 &&
                            std::ranges::count(merged_into_, i) == 1;
      if (merged_into_[i] == i && !stand_in) left.push_back(i);
    }
    std::vector<std::size_t> order;
    std::vector<bool> listed(built_.size());
    const auto from_listed = [&](const Pipe& pipe) { return static_cast<bool>(listed[pipe.from]); };
    const auto all_in = [&](std::size_t i) {
      return std::ranges::all_of(pipes_at(&Pipe::to, i), from_listed);
    };
    const auto any_in = [&](std::size_t i) {
      return std::ranges::any_of(pipes_at(&Pipe::to, i), from_listed);
    };
    while (!left.empty()) {
      auto next = std::ranges::find_if(left, all_in);
      if (next == left.end()) next = std::ranges::find_if(left, any_in);
      if (next == left.end()) next = left.begin();
      listed[*next] = true;
      order.push_back(*next);
      left.erase(next);
    }
    return order;
  }

  const std::vector<Built>& built_;
  std::vector<Pipe> pipes_;
  std::vector<std::size_t> merged_into_;
  std::vector<std::string> names_;
  std::vector<bool> one_for_one_;
};

}  // namespace

bool Map::has_inlet(std::size_t node) const {
  return std::ranges::find(pipes, node, &Pipe::to) != pipes.end();
}

Map make_map(const std::vector<Built>& built, std::vector<Pipe> pipes, bool measured) {
  Merger merger{built, std::move(pipes)};
  merger.join_junctions();
  if (measured) merger.join_the_untapped();
  return merger.finish();
}

Stopwatch* time_the_longest_path(const Map& map, std::uint64_t stride) {
  std::vector<std::size_t> depth(map.diagram.nodes.size());
  std::vector<const Pipe*> way_in(depth.size());
  for (const Pipe& pipe : map.pipes) {
    if (pipe.to < pipe.from || depth[pipe.to] > depth[pipe.from]) continue;
    depth[pipe.to] = depth[pipe.from] + 1;
    way_in[pipe.to] = &pipe;
  }
  Gauge* last = nullptr;
  Gauge* later = nullptr;
  bool same_number = true;
  const auto deepest = static_cast<std::size_t>(std::ranges::max_element(depth) - depth.begin());
  for (const Pipe* pipe = way_in[deepest]; pipe != nullptr; pipe = way_in[pipe->from]) {
    same_number = same_number && map.one_for_one[pipe->to];
    if (pipe->gauge == nullptr) continue;
    if (later == nullptr) {
      last = pipe->gauge;
    } else {
      pipe->gauge->stopwatch.lead_to(later->stopwatch, same_number ? nullptr : &later->count);
    }
    later = pipe->gauge;
    same_number = true;
  }
  if (last == nullptr) return nullptr;
  later->stopwatch.mark_every(stride);
  return &last->stopwatch;
}

}  // namespace penstock::detail::survey
