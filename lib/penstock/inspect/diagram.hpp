#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace penstock::inspect {

/// The stages of a stream, and what leads to what. `inspect::draw` makes one of a blueprint.
struct Diagram {
  struct Node {
    std::string name;        ///< such as `flow::map "parse" at sensors.cpp:42`
    std::size_t island = 0;  ///< counted from the source; for a boundary, the one that reads it
    bool boundary = false;
  };
  struct Edge {
    std::size_t from = 0;
    std::size_t to = 0;
  };

  std::vector<Node> nodes;  ///< each after those that feed it, except round a cycle
  std::vector<Edge> edges;
  std::size_t islands = 0;
};

// Both put a box round each island.
std::string to_graphviz(const Diagram& diagram);
std::string to_mermaid(const Diagram& diagram);

}  // namespace penstock::inspect
