#include "table.hpp"

#include <algorithm>
#include <array>
#include <iomanip>
#include <sstream>
#include <string>

namespace bench {
namespace {

enum Column : std::size_t { workload, size, program, value, unit, cost, gain, note, column_count };
using Row = std::array<std::string, column_count>;

std::string number(double x) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(x >= 100 ? 0 : x >= 10 ? 1 : x >= 0.1 || x <= 0 ? 2 : 4) << x;
  return text.str();
}

Row make_row(const Contest& contest, const Score& score) {
  const Score& ours = contest.scores.front();
  Row row;
  if (&score == &ours) {
    row[workload] = contest.workload;
    row[size] = std::to_string(contest.size);
  }
  row[program] = score.program;
  row[note] = score.best ? score.best->note : score.remark;
  if (!score.best) return row;

  row[value] = number(score.best->value);
  row[unit] = score.best->unit;
  if (&score != &ours && ours.best && ours.best->value > 0 && score.best->value > 0) {
    row[cost] = number(ours.best->value / score.best->value) + "x";
    row[gain] = number(score.best->value / ours.best->value) + "x";
  }
  return row;
}

}  // namespace

void print_table(std::ostream& out, const std::vector<Contest>& contests) {
  std::vector<Row> rows{
      {"workload", "size", "program (tuning)", "best", "unit", "penstock/it", "it/penstock", "note"}};
  for (const Contest& contest : contests) {
    for (const Score& score : contest.scores) rows.push_back(make_row(contest, score));
  }

  Row rule;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < column_count; ++i)
      rule[i].resize(std::max(rule[i].size(), row[i].size()), '-');
  }
  rows.insert(rows.begin() + 1, rule);

  for (const Row& row : rows) {
    for (std::size_t i = 0; i < column_count; ++i) {
      const bool numeric = i == size || i == value || i == cost || i == gain;
      out << "| " << (numeric ? std::right : std::left) << std::setw(static_cast<int>(rule[i].size()))
          << row[i] << ' ';
    }
    out << "|\n";
  }
}

}  // namespace bench
