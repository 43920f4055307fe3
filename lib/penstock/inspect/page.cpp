// `Findings::to_html`. The pictures are inline SVG, so that names stay text.
#include <penstock/inspect/detail/table.hpp>
#include <penstock/inspect/detail/text.hpp>
#include <penstock/inspect/findings.hpp>

#include <algorithm>
#include <cmath>
#include <span>

namespace penstock::inspect {
namespace {

using namespace detail::survey;

constexpr const char* head = R"html(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Fused or async</title>
<style>
:root { color-scheme: light dark; --page: #fff; --ink: #1c2128; --faint: #59636e; --line: #c9d1d9;
  --panel: #f3f5f7; --bar: #9fb0c3; --accent: #1f6fd0; --load: #ffa057; }
@media (prefers-color-scheme: dark) { :root { --page: #14181d; --ink: #e8edf2; --faint: #a3adb8;
  --line: #3c4550; --panel: #20262d; --bar: #56677a; --accent: #5aa2f7; --load: #a8480b; } }
body { background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif;
  max-width: 880px; margin: 24px auto; padding: 0 16px; overflow-wrap: anywhere; }
h1 { font-size: 24px; margin: 0; } h2 { font-size: 17px; margin: 22px 0 6px; }
.advice { background: var(--panel); border-left: 4px solid var(--accent); padding: 10px 14px; }
.note { color: var(--faint); font-size: 13px; margin: 4px 0; }
.wide { overflow-x: auto; } svg { display: block; }
svg text { fill: var(--ink); font-size: 13px; } svg .small { fill: var(--faint); font-size: 12px; }
table { border-collapse: collapse; width: 100%; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { border-bottom: 1px solid var(--line); padding: 3px 8px; text-align: right; white-space: nowrap; }
tr > :first-child { text-align: left; padding-left: 0; }
.line { stroke: var(--ink); fill: none; } .edge { stroke: var(--faint); fill: none; marker-end: url(#tip); }
.box { fill: var(--page); stroke: var(--line); } .island { fill: var(--panel); stroke: var(--line); }
summary { cursor: pointer; font-size: 17px; font-weight: bold; margin: 16px 0 6px; }
</style>
<svg width="0" height="0" aria-hidden="true"><marker id="tip" viewBox="0 0 6 6" refX="6" refY="3"
  markerWidth="6" markerHeight="6" orient="auto"><path d="M0 0L6 3L0 6z" fill="var(--faint)"/></marker></svg>
<h1>Fused or async</h1>
)html";

constexpr double page_width = 880;
constexpr double label_width = 90;

double tenths(double value) { return std::round(value * 10) / 10; }

std::string svg(double height, const char* label, const std::string& body) {
  return join(R"(<div class="wide"><svg role="group" aria-label=")", label, R"(" width=")", page_width,
              R"(" height=")", height, "\">\n", body, "</svg></div>\n");
}

std::string rect(double x, double y, double width, double height, const std::string& style,
                 const std::string& tip = "") {
  return join(R"(<rect x=")", tenths(x), R"(" y=")", y, R"(" width=")", tenths(width), R"(" height=")",
              height, "\" ", style, '>', tip.empty() ? "" : "<title>" + for_html(tip) + "</title>",
              "</rect>\n");
}

std::string svg_text(double x, double y, const std::string& words, const char* style = "") {
  return join(R"(<text x=")", tenths(x), R"(" y=")", y, "\" ", style, '>', for_html(words), "</text>\n");
}

std::string bars(const Findings& findings) {
  double top = 0;
  for (const Layout* layout : findings.all_layouts()) top = std::max(top, layout->rate.highest);
  const auto x_of = [&](double rate) {
    return tenths(label_width + share(rate, top) * (page_width - label_width - 80));
  };
  std::string body;
  double y = 0;
  for (const Layout* layout : findings.all_layouts()) {
    const Rate& rate = layout->rate;
    const char* fill = layout == &findings.layouts.back() ? "fill=\"var(--accent)\"" : "fill=\"var(--bar)\"";
    body += svg_text(0, y + 17, layout->name) +
            rect(label_width, y + 2, x_of(rate.median) - label_width, 20, fill) +
            join(R"(<path class="line" d="M)", x_of(rate.lowest), ' ', y + 7, "v10m0 -5H", x_of(rate.highest),
                 "m0 -5v10\"/>\n") +
            svg_text(x_of(rate.highest) + 8, y + 17, show_number(rate.median));
    y += 27;
  }
  return svg(y, "Elements a second", body);
}

std::string table(const Findings& findings) {
  std::string out = R"(<div class="wide"><table>)";
  const char* cell = "th>";
  for (const auto& row : table_of(findings)) {
    out += "<tr>";
    for (const std::string& value : row) out += join('<', cell, for_html(value), "</", cell);
    out += "</tr>\n";
    cell = "td>";
  }
  return out + "</table></div>\n";
}

std::string colour_of(const Readings& readings, std::size_t node) {
  const auto& nodes = readings.diagram.nodes;
  if (nodes[node].boundary) return "fill=\"none\"";
  // A stage has the same hue in every layout, and steps of the golden angle keep neighbours apart.
  const auto stages_before =
      std::ranges::count(std::span{nodes}.first(node), false, &Diagram::Node::boundary);
  return join("fill=\"hsl(", (210 + stages_before * 137) % 360, " 58% 54%)\"");
}

/// `name`, or as much of it as fits a box. The whole is in the box's tip.
std::string fitted(const std::string& name) {
  std::size_t room = 68;
  if (name.size() <= room) return name;
  while (room > 0 && (static_cast<unsigned char>(name[room]) & 0xC0U) == 0x80) --room;
  return name.substr(0, room) + "...";
}

/// One stage to a row, from the source down. An edge that skips rows runs down the left side.
class Graph {
 public:
  explicit Graph(const Readings& readings) : readings_(readings), nodes_(readings.diagram.nodes) {}

  [[nodiscard]] std::string draw() const {
    std::string body = islands();
    for (const auto& [from, to] : readings_.diagram.edges) body += edge(from, to);
    for (std::size_t node = 0; node < nodes_.size(); ++node) body += stage(node);
    return svg(top_of(nodes_.size()), "Stages, coloured by load", body);
  }

 private:
  static constexpr double left = 130;
  static constexpr double width = page_width - left - 12;
  static constexpr double height = 24;
  static constexpr double pitch = 38;

  static double top_of(std::size_t node) { return 7 + pitch * static_cast<double>(node); }

  [[nodiscard]] std::string islands() const {
    std::string out;
    for (std::size_t first = 0, end = 1; first < nodes_.size(); first = end++) {
      if (nodes_[first].boundary) continue;
      while (end < nodes_.size() && !nodes_[end].boundary && nodes_[end].island == nodes_[first].island)
        ++end;
      out += rect(1, top_of(first) - 6, page_width - 2, top_of(end) - top_of(first) - 2,
                  R"(class="island" rx="6")") +
             svg_text(10, top_of(first) + 16, join("actor ", nodes_[first].island + 1), R"(class="small")");
    }
    return out;
  }

  static std::string edge(std::size_t from, std::size_t to) {
    const std::string path =
        to == from + 1 ? join(left + 40, ' ', top_of(from) + height, 'V', top_of(to))
                       : join(left, ' ', top_of(from) + 17, 'H', left - 14 - 9 * static_cast<double>(to % 6),
                              'V', top_of(to) + 8, 'H', left);
    return R"(<path class="edge" d="M)" + path + "\"/>\n";
  }

  [[nodiscard]] std::string stage(std::size_t node) const {
    const StageReading& reading = readings_.stages[node];
    const double top = top_of(node);
    const auto boundary = std::ranges::find(readings_.boundaries, node, &BoundaryReading::node);
    const bool is_boundary = boundary != readings_.boundaries.end();
    const double load = readings_.load(reading);
    const std::string figure =
        is_boundary ? show_share(boundary->fill) + " full" : show_share(load) + " load";
    return rect(left, top, width, height,
                is_boundary ? R"(class="box" rx="12" stroke-dasharray="4 3")" : R"(class="box" rx="3")") +
           rect(left, top, width, height,
                join("rx=\"3\" fill=\"var(--load)\" fill-opacity=\"",
                     is_boundary ? 0 : tenths(load * 10) / 10, '"'),
                join(reading.name, ": ", reading.in, " in, ", reading.out, " out")) +
           rect(left + 8, top + 7, 10, 10, colour_of(readings_, node)) +
           svg_text(left + 26, top + 17, fitted(reading.name)) +
           svg_text(left + width - 10, top + 17, figure, R"(text-anchor="end")");
  }

  const Readings& readings_;
  const std::vector<Diagram::Node>& nodes_;
};

std::string timelines(const Readings& readings) {
  const auto x_of = [&](Duration time) {
    return label_width + share(seconds(time), seconds(readings.elapsed)) * (page_width - label_width);
  };
  std::string body;
  double y = 4;
  for (std::size_t actor = 0; actor < readings.timelines.size(); ++actor, y += 24) {
    body += svg_text(0, y + 14, join("actor ", actor + 1)) +
            rect(label_width, y, page_width - label_width, 18, "fill=\"var(--panel)\"");
    for (const Span& span : readings.timelines[actor]) {
      body +=
          rect(x_of(span.begin), y, x_of(span.end) - x_of(span.begin), 18, colour_of(readings, span.node));
    }
  }
  body += svg_text(label_width, y + 10, "0", R"(class="small")") +
          svg_text(page_width, y + 10, show_seconds(seconds(readings.elapsed)),
                   R"(class="small" text-anchor="end")");
  return svg(y + 16, "The stage that each actor was in",
             "<g shape-rendering=\"crispEdges\">" + body + "</g>");
}

std::string note(const std::string& words) { return "<p class=\"note\">" + for_html(words) + "</p>\n"; }

}  // namespace

std::string Findings::to_html() const {
  std::string page = join(
      head, R"(<p class="advice">)", for_html(advice), "</p>\n<h2>Elements a second</h2>\n", bars(*this),
      note("A bar is the median, and its line runs from the slowest repeat to the fastest."), table(*this));
  for (const std::string& line : notes) page += note(line);
  std::vector<const Layout*> last_first = all_layouts();
  std::ranges::reverse(last_first);
  for (const Layout* layout : last_first) {
    page += join(layout == last_first.front() ? "<details open>" : "<details>", "<summary>The stream, ",
                 for_html(layout->name), "</summary>\n", Graph{layout->readings}.draw(),
                 note("The stage that each actor was in, by the colours above:"), timelines(layout->readings),
                 "</details>\n");
  }
  return page + "</html>\n";
}

}  // namespace penstock::inspect
