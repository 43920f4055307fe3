// Prints what each operator costs alone in a chain, dearest first. Arguments select by part of the name.
#include <algorithm>
#include <cstdio>
#include <vector>

#include "timing.hpp"

namespace bench {
namespace {

struct Row {
  std::string name;
  Pass as_written;
  Pass erased;
  double static_ns = 0;
  double erased_ns = 0;
};

std::vector<Row>& rows() {
  static std::vector<Row> all;
  return all;
}

double best_of_five(Runtime& rt, const Pass& pass) {
  auto best = Duration::max();
  for (int round = 0; round < 5; ++round) {
    const auto start = std::chrono::steady_clock::now();
    pass(rt);
    best = std::min<Duration>(best, std::chrono::steady_clock::now() - start);
  }
  return static_cast<double>(best.count()) / elements;
}

}  // namespace

Timed::Timed(std::string name, Pass as_written, Pass erased) {
  rows().push_back({std::move(name), std::move(as_written), std::move(erased)});
}

}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  std::erase_if(rows(), [&](const Row& row) {
    const auto matches = [&](const char* part) { return row.name.find(part) != std::string::npos; };
    return argc > 1 && std::none_of(argv + 1, argv + argc, matches);
  });
  Runtime rt;
  for (Row& row : rows()) {
    try {
      row.static_ns = best_of_five(rt, row.as_written);
      row.erased_ns = best_of_five(rt, row.erased);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s failed: %s\n", row.name.c_str(), error.what());
      return 1;
    }
  }
  std::ranges::sort(rows(), std::greater{}, &Row::static_ns);
  std::printf("%-36s %8s %8s\n", "ns an element", "static", "erased");
  for (const Row& row : rows())
    std::printf("%-36s %8.1f %8.1f\n", row.name.c_str(), row.static_ns, row.erased_ns);
}
