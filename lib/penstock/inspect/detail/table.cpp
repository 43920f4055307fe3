#include <penstock/inspect/detail/table.hpp>

#include <penstock/inspect/detail/text.hpp>

namespace penstock::detail::survey {

std::vector<std::vector<std::string>> table_of(const inspect::Findings& findings) {
  const auto latency = [](Duration time) {
    return time == Duration::zero() ? "-" : show_seconds(seconds(time));
  };
  std::vector<std::vector<std::string>> rows{
      {"layout", "actors", "elements/s", "spread", "p50", "p99", "CPU/element", "buffered", "verdict"}};
  for (const inspect::Layout* const row : findings.all_layouts()) {
    const inspect::Layout& layout = *row;
    const inspect::Rate& rate = layout.rate;
    rows.push_back({layout.name, join(layout.readings.diagram.islands), show_number(rate.median),
                    show_share(rate.spread()), latency(layout.p50), latency(layout.p99),
                    show_seconds(layout.cpu_seconds), join(layout.readings.peak_buffered),
                    findings.verdict(layout)});
  }
  return rows;
}

}  // namespace penstock::detail::survey
