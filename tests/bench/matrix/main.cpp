// Prints nanoseconds for each element of the source: by hand, and through each interface under each load.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>

#include "matrix.hpp"

namespace matrix {
namespace {

struct Load {
  const char* name;
  std::size_t threads;
  i64 streams;
  i64 elements;
  i64 rounds = 1;  // one after the other
};

/// The least time for each element among some passes, each of which must give `checksum`.
double best_of(int passes, i64 elements, i64 checksum, const std::function<i64()>& pass) {
  auto best = Duration::max();
  for (int i = 0; i < passes; ++i) {
    const auto began = std::chrono::steady_clock::now();
    if (pass() != checksum) throw Error{"a wrong result"};
    best = std::min<Duration>(best, std::chrono::steady_clock::now() - began);
  }
  return static_cast<double>(best.count()) / static_cast<double>(elements);
}

void print_row(const Row& row, const Load& load, int passes, bool with_remote) {
  const i64 runs = load.streams * load.rounds;
  const i64 checksum = runs * row.by_hand(load.elements);
  const auto print = [&](const std::function<i64()>& pass) {
    std::printf(" %9.1f", best_of(passes, runs * load.elements, checksum, pass));
  };
  Runtime rt{{.threads = load.threads}};
  const auto print_stream = [&](const MakeStream& make) {
    print([&, stream = make(load.elements)] {
      i64 total = 0;
      std::vector<Future<i64>> running;
      for (i64 round = 0; round < load.rounds; ++round, running.clear()) {
        while (std::ssize(running) < load.streams) running.push_back(stream.run(rt));
        for (const auto& future : running) total += future.get();
      }
      return total;
    });
  };

  std::printf("%-7s %-10s %-8s", row.shape.c_str(), row.element.c_str(), load.name);
  print([&] {
    i64 total = 0;
    for (i64 run = 0; run < runs; ++run) total += row.by_hand(load.elements);
    return total;
  });
  for (const MakeStream& make : {row.fused, row.erased, row.async}) print_stream(make);
  if (row.remote && with_remote) {
    remote::Node server{rt, {.port = 0}};
    remote::Node client{rt};
    print_stream(row.remote(server, client));
    rt.wait();
  }
  std::printf("\n");
  std::fflush(stdout);
}

}  // namespace
}  // namespace matrix

int main(int argc, char** argv) try {
  using namespace matrix;
  const std::vector<Load> loads{{"usual", 0, 1, 200'000},
                                {"1thread", 1, 1, 200'000},
                                {"tiny", 0, 1, 10, 300},
                                {"many", 0, 10'000, 20},
                                {"huge", 0, 1, 100'000'000}};
  std::vector<std::string> shapes;
  std::vector<std::string> types;
  std::vector<std::string> chosen_loads{"usual", "1thread", "tiny", "many"};
  bool local = false;
  CLI::App app{"Times shapes of stream with several types of element, through each interface."};
  app.add_option("--shape", shapes)
      ->check(CLI::IsMember({"sift", "number", "batch", "nest", "merge", "zip"}));
  app.add_option("--element", types)->check(CLI::IsMember({"int", "move-only", "string", "1KB"}));
  app.add_option("--load", chosen_loads,
                 "200,000 elements on all threads or on one; 10 elements; 10,000 streams of 20; 100 million")
      ->check(CLI::IsMember({"usual", "1thread", "tiny", "many", "huge"}))
      ->capture_default_str();
  app.add_flag("--local", local, "Leave out the remote interface");
  CLI11_PARSE(app, argc, argv);

  const auto among = [](const std::vector<std::string>& names, const std::string& name) {
    return names.empty() || std::ranges::find(names, name) != names.end();
  };
  std::vector<Row> rows = rows_of_small_elements();
  std::ranges::move(rows_of_large_elements(), std::back_inserter(rows));
  std::printf("%-27s %9s %9s %9s %9s %9s\n", "ns an element", "by hand", "fused", "erased", "async",
              "remote");
  for (const Load& load : loads) {
    for (const Row& row : rows) {
      if (among(chosen_loads, load.name) && among(shapes, row.shape) && among(types, row.element)) {
        print_row(row, load, load.elements > 1'000'000 ? 1 : 3, !local);
      }
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "\n%s\n", error.what());
  return 1;
}
