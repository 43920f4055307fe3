#include <penstock/inspect/findings.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/inspect/detail/table.hpp>
#include <penstock/inspect/detail/text.hpp>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <system_error>

namespace penstock::inspect {
namespace {

using namespace detail::survey;

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

Rate Rate::of(std::vector<double> repeats) {
  require(!repeats.empty(), "a rate needs at least one repeat");
  Rate rate{median_of(repeats), std::ranges::min(repeats), std::ranges::max(repeats)};
  for (double& value : repeats) value = std::abs(value - rate.median);
  rate.repeats = repeats.size();
  rate.deviation = median_of(std::move(repeats));
  return rate;
}

double Rate::spread() const { return share(highest - lowest, median); }

bool Rate::ties_with(const Rate& other) const {
  // A standard deviation is 1.48 median ones, and a median errs by 1.25 of those over the root of the count.
  const auto error = [](const Rate& rate) {
    return 1.48 * 1.25 * rate.deviation / std::sqrt(static_cast<double>(rate.repeats));
  };
  const double noise = 2 * std::hypot(error(*this), error(other));
  return std::abs(median - other.median) <= std::max(noise, closest * std::max(median, other.median));
}

std::vector<const Layout*> Findings::all_layouts() const {
  std::vector<const Layout*> all;
  for (const Layout& layout : layouts) {
    if (parallel && &layout == &layouts.back()) all.push_back(&*parallel);
    all.push_back(&layout);
  }
  return all;
}

std::string Findings::verdict(const Layout& layout) const {
  const std::vector<const Layout*> all = all_layouts();
  const Rate& best = std::ranges::max(all, {}, [](const Layout* it) { return it->rate.median; })->rate;
  if (layout.rate.median == 0) return "no elements";
  if (!layout.rate.ties_with(best)) return show_number(best.median / layout.rate.median) + "x slower";
  // The advised layout may be one of the others, and is no rival of itself.
  const auto is_rival = [&](const Layout* it) {
    return it->rate.median != best.median && it->rate.ties_with(best);
  };
  return std::ranges::any_of(all, is_rival) ? "tie" : "fastest";
}

void Findings::write_html(const std::filesystem::path& path) const {
  std::ofstream file{path, std::ios::binary};
  if (file) file << to_html() << std::flush;
  if (!file) throw Error{"cannot write " + path.string() + ": " + std::generic_category().message(errno)};
}

std::ostream& operator<<(std::ostream& out, const Findings& findings) {
  const auto rows = table_of(findings);
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    out << row.front() << std::string(widths.front() - row.front().size(), ' ');
    for (std::size_t i = 1; i < row.size(); ++i) out << right_aligned(row[i], widths[i] + 2);
    out << '\n';
  }
  for (const std::string& note : findings.notes) out << note << '\n';
  return out << "Advice: " << findings.advice << '\n';
}

}  // namespace penstock::inspect
