#pragma once

#include <penstock/core/protocol/link_state.hpp>

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

namespace penstock::detail {

/// Which stages of a run at rest wait for which. A stage waits for the one after it while that has paused,
/// and for the one before it while it wants an element. It can move again if it has a timer or an outside
/// waker, if it waits for nothing that is known, or if any that it waits for can move.
class WaitsFor {
 public:
  /// `host` is the stage that takes its elements, if one does.
  void add_chain(const std::vector<LinkState>& links, const Context* host);

  /// The names of some stages that hold an element up and can never move; empty if there are none. Those
  /// that merely all want an element are left for a timeout to end. A cycle that leads to no sink any more
  /// holds nothing up.
  [[nodiscard]] std::string knot();
  [[nodiscard]] std::size_t size() const { return stages_.size(); }

 private:
  struct Node {
    const Label* label = nullptr;  // null if it has ended, or is in another run
    bool waits = false;
    bool holds_up = false;
    bool can_move = false;
    bool feeds = false;
    bool leads_to_a_sink = false;
    std::vector<Node*> waited_for_by;
    std::vector<Node*> fed_by;
  };

  /// Of two neighbours, the second waits for the first if it `wants` an element, and else the first for it.
  void connect(const Context* first, const Context* second, bool wants);

  /// Gives `flag` to all that can be reached by `ways` from those that have it.
  void spread(bool Node::*flag, std::vector<Node*> Node::*ways);

  std::unordered_map<const Context*, Node> stages_;
};

}  // namespace penstock::detail
