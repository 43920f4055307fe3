// Fused or async? Measures a cheap pipeline, a heavy one and a lopsided one, and writes a page.
#include <penstock/penstock.hpp>

#include <penstock/inspect/compare.hpp>

#include <CLI/CLI.hpp>
#include <cstdint>
#include <iostream>

using namespace penstock;

namespace {

/// Arithmetic that takes a nanosecond or two for each round.
struct Work {
  int rounds;

  std::uint64_t operator()(std::uint64_t x) const {
    for (int i = 0; i < rounds; ++i) x = (x ^ (x >> 29U)) * 0x9E3779B97F4A7C15U;
    return x;
  }
};

auto pipeline(int elements, int parse, auto score, int encode) {
  return source::iota<std::uint64_t>(0, elements) | flow::map(Work{parse}).named("parse") |
         score.named("score") | flow::map(Work{encode}).named("encode") |
         sink::fold(std::uint64_t{0}, std::bit_xor{});
}

auto scoring(int rounds) { return flow::map(Work{rounds}); }

void show_three_pipelines(const inspect::CompareOptions& options, const std::string& page) {
  Runtime rt;
  std::cout << "Cheap stages, with an async() that does not pay:\n"
            << inspect::compare(rt, pipeline(200'000, 1, scoring(1).async(), 1), options);

  const auto heavy = inspect::compare(rt, pipeline(5'000, 2'000, scoring(1'200), 800), options);
  std::cout << "\nHeavy stages:\n" << heavy;

  const auto lopsided = inspect::compare(rt, pipeline(4'000, 20, scoring(5'000), 20), options);
  std::cout << "\nOne heavy stage between two cheap ones:\n" << lopsided;

  heavy.write_html(page);
  std::cout << "\nThe page for the heavy stages is " << page << "\n";
}

}  // namespace

int main(int argc, char** argv) try {
  int sample = 60;
  int repeats = 3;
  std::string page = "compare.html";
  CLI::App app{"Compares the layouts of three pipelines, and says where to cut each."};
  app.add_option("--sample", sample, "Milliseconds for each measurement")
      ->check(CLI::Range(10, 10'000))
      ->capture_default_str();
  app.add_option("--repeats", repeats, "Measurements of each layout")
      ->check(CLI::Range(1, 100))
      ->capture_default_str();
  app.add_option("--page", page, "Where to write the page")->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  // `Work` has a member, so `compare` must be told that several threads may call it.
  show_three_pipelines(
      {.sample = std::chrono::milliseconds{sample}, .repeats = repeats, .try_parallel = true}, page);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
