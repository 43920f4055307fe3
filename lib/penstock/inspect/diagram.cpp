#include <penstock/inspect/diagram.hpp>

#include <penstock/inspect/detail/text.hpp>

#include <algorithm>

namespace penstock::inspect {
namespace {

namespace text = detail::survey;

/// How a language spells each part. Nodes and islands are given by number.
struct Notation {
  const char* opening;
  std::string (*island)(const std::string& number);
  std::string (*node)(const Diagram::Node& node);
  const char* island_closing;
  const char* arrow;
  const char* closing;
};

std::string write(const Diagram& diagram, const Notation& notation) {
  std::string out = notation.opening;
  const auto write_nodes = [&](const char* indent, auto wanted) {
    for (std::size_t i = 0; i < diagram.nodes.size(); ++i) {
      if (wanted(diagram.nodes[i])) out += text::join(indent, 'n', i, notation.node(diagram.nodes[i]), '\n');
    }
  };
  for (std::size_t island = 0; island < diagram.islands; ++island) {
    const auto inside = [&](const Diagram::Node& node) { return !node.boundary && node.island == island; };
    if (std::ranges::none_of(diagram.nodes, inside)) continue;
    out += notation.island(std::to_string(island + 1));
    write_nodes("    ", inside);
    out += notation.island_closing;
  }
  write_nodes("  ", [](const Diagram::Node& node) { return node.boundary; });
  for (const auto& [from, to] : diagram.edges) out += text::join("  n", from, notation.arrow, 'n', to, '\n');
  return out + notation.closing;
}

}  // namespace

std::string to_graphviz(const Diagram& diagram) {
  const auto island = [](const std::string& number) {
    return text::join("  subgraph cluster_", number, " {\n    label=\"actor ", number, "\"\n");
  };
  const auto node = [](const Diagram::Node& it) {
    return text::join(" [label=\"", text::for_graphviz(it.name), it.boundary ? "\" style=dashed]" : "\"]");
  };
  return write(diagram, {"digraph stream {\n  node [shape=box]\n", island, node, "  }\n", " -> ", "}\n"});
}

std::string to_mermaid(const Diagram& diagram) {
  const auto island = [](const std::string& number) {
    return text::join("  subgraph actor", number, " [actor ", number, "]\n");
  };
  const auto node = [](const Diagram::Node& it) {
    return text::join(it.boundary ? "([\"" : "[\"", text::for_mermaid(it.name), it.boundary ? "\"])" : "\"]");
  };
  return write(diagram, {"flowchart TB\n", island, node, "  end\n", " --> ", ""});
}

}  // namespace penstock::inspect
