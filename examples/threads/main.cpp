// Runs 1 to 15 through +1 and x10, fused and then async, and shows the actor and thread of each step.
#include <CLI/CLI.hpp>
#include <iostream>
#include <penstock/penstock.hpp>

#include "trace.hpp"

using namespace penstock;

int main(int argc, char** argv) {
  int last = 15;
  CLI::App app{"Shows which actor and thread runs each step of a stream, fused and then async."};
  app.add_option("--last", last, "The last number to send")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  Trace trace;
  Runtime rt;

  auto numbers = source::iota(1, last + 1) | flow::map([&](int x) { return trace.step("source", x); });
  auto adder = flow::map([&](int x) { return trace.step("+1", x + 1); });
  auto multiplier = flow::map([&](int x) { return trace.step("x10", x * 10); });
  auto receiver = sink::for_each([&](int x) { trace.step("sink", x); });

  std::cout << "Fused: each number passes every step before the next one starts.\n";
  (numbers | adder | multiplier | receiver).run(rt).get();
  trace.summarize();

  std::cout << "\nAsync: each step has an actor of its own, and may run ahead of the next.\n";
  (numbers | adder.async() | multiplier.async() | receiver).run(rt).get();
  trace.summarize();
}
