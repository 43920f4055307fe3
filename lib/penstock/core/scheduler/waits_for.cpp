#include <penstock/core/scheduler/waits_for.hpp>

#include <set>

namespace penstock::detail {

void WaitsFor::add_chain(const std::vector<LinkState>& links, const Context* host) {
  const LinkState* before = nullptr;
  Ack demand = Ack::pause;  // on `before`; a link that cannot pause only hands it on
  for (const LinkState& link : links) {
    if (link.ended) continue;
    Node& node = stages_[link.context];
    node.label = link.label;
    node.can_move = link.waits_for_outside;
    if (before != nullptr) connect(before->context, link.context, demand == Ack::more);
    if (link.supply.writer != nullptr) connect(link.supply.writer, link.context, link.supply.wanted);
    if (link.can_pause) demand = link.demand;
    before = &link;
  }
  if (before != nullptr && host != nullptr) connect(before->context, host, demand == Ack::more);
}

void WaitsFor::connect(const Context* first, const Context* second, bool wants) {
  Node& waiter = stages_[wants ? second : first];
  waiter.waits = true;
  waiter.holds_up = waiter.holds_up || !wants;
  stages_[wants ? first : second].waited_for_by.push_back(&waiter);
  stages_[first].feeds = true;
  stages_[second].fed_by.push_back(&stages_[first]);
}

void WaitsFor::spread(bool Node::*flag, std::vector<Node*> Node::*ways) {
  std::vector<Node*> reached;
  for (auto& [context, node] : stages_) {
    if (node.*flag) reached.push_back(&node);
  }
  while (!reached.empty()) {
    const Node& node = *reached.back();
    reached.pop_back();
    for (Node* other : node.*ways) {
      if (!std::exchange(other->*flag, true)) reached.push_back(other);
    }
  }
}

std::string WaitsFor::knot() {
  for (auto& [context, node] : stages_) {
    node.can_move = node.can_move || !node.waits || node.label == nullptr;
    node.leads_to_a_sink = !node.feeds;
  }
  spread(&Node::can_move, &Node::waited_for_by);
  spread(&Node::leads_to_a_sink, &Node::fed_by);

  constexpr std::size_t most_names = 8;
  std::set<std::string> names;
  for (const auto& [context, node] : stages_) {
    if (!node.can_move && node.holds_up && node.leads_to_a_sink && names.size() < most_names)
      names.insert(describe(*node.label));
  }
  std::string list;
  for (const std::string& name : names) list.append(name).append(", ");
  return list.empty() ? list : list + "and the stages after them";
}

}  // namespace penstock::detail
