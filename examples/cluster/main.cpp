// Places two stages on worker processes, which send straight to each other. Then spreads work over all the
// workers, kills one, and still gets every result once and in order.
#include <CLI/CLI.hpp>
#include <iostream>
#include <list>
#include <penstock/flow/map.hpp>
#include <penstock/remote/node.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/fold.hpp>
#include <penstock/sink/for_each.hpp>
#include <penstock/source/iota.hpp>

#include "worker_process.hpp"

using namespace penstock;

namespace {

constexpr int block_size = 10'000;

/// A plain aggregate, so it crosses the wire with no code.
struct Tally {
  int block;
  int primes;
};

Tally count_primes(int block) {
  Tally tally{block, 0};
  for (int n = std::max(2, block * block_size); n < (block + 1) * block_size; ++n) {
    int divisor = 2;
    while (divisor * divisor <= n && n % divisor != 0) ++divisor;
    if (divisor * divisor > n) ++tally.primes;
  }
  return tally;
}

/// Every process builds this, and so offers its stages. The one that runs it says where each is placed.
Runnable<Future<int>> total_of_first_blocks(remote::Node& node) {
  const Source<Tally> count = source::iota(0, 10) | flow::map(count_primes);
  const Sink<Tally, Future<int>> add =
      sink::fold(0, [](int total, Tally tally) { return total + tally.primes; });
  return node.place("count", count) | node.place("add", add);
}

[[noreturn]] void work(const remote::NodeOptions& options) {
  Runtime rt;
  remote::Node node{rt, options};
  node.offer("count primes", Flow<int, Tally>{flow::map(count_primes)});
  total_of_first_blocks(node);
  std::cout << node.address() << std::endl;
  for (;;) ::pause();
}

/// The tallies go from one worker to the other by a direct link, and only their total comes here.
void run_placed(remote::NodeOptions options, const std::string& counter, const std::string& adder) {
  options.placement.add("count=" + counter).add("add=" + adder);
  Runtime rt;
  remote::Node node{rt, options};
  std::cout << "One worker counts primes, and sends its tallies straight to another.\n";
  std::cout << total_of_first_blocks(node).run(rt).get() << " below " << 10 * block_size << '\n';
}

/// Starts workers of its own unless it is given some.
void direct(const remote::NodeOptions& options, std::vector<std::string> addresses, int blocks) {
  std::list<WorkerProcess> processes(addresses.empty() ? 3 : 0);
  for (const WorkerProcess& process : processes) addresses.push_back(process.address());
  run_placed(options, addresses.front(), addresses.back());

  std::cout << "Counting primes on " << addresses.size() << " workers.\n";
  const remote::Workers workers{addresses};
  Runtime rt;
  const remote::Node node{rt, options};
  int next = 0;
  int total = 0;
  const auto report = [&](const Tally& tally) {
    if (tally.block != next++) throw std::logic_error{"a result is missing or out of order"};
    total += tally.primes;
    if (next % 10 == 0 || next == blocks) std::cout << total << " below " << next * block_size << std::endl;
    if (next == blocks / 3 && !processes.empty()) {
      std::cout << "Killing a worker." << std::endl;
      processes.pop_back();
    }
  };
  const auto counter = node.spread<int, Tally>(workers, "count primes", {.repeatable = true, .in_flight = 4});
  (source::iota(0, blocks) | counter | sink::for_each(report)).run(rt).get();
  std::cout << "All " << next << " results came once and in order.\n";
}

}  // namespace

int main(int argc, char** argv) try {
  remote::NodeOptions options;
  remote::Tls tls;
  std::vector<std::string> addresses;
  int blocks = 100;

  CLI::App app{
      "Counts primes on several processes. With no flags it starts three, and kills one on the way."};
  auto* listen = app.add_option("--listen", options.port, "Be a worker on this port; 0 for a free one");
  app.add_option("--host", options.host, "The address to listen on")->needs(listen)->capture_default_str();
  app.add_option("--connect", addresses, "Use these workers, each as HOST:PORT")->excludes(listen);
  app.add_option("--blocks", blocks, "How many blocks of 10,000 numbers")
      ->check(CLI::Range(1, 100'000))
      ->capture_default_str();
  auto* certificate = app.add_option("--certificate", tls.certificate, "This node's certificate, for TLS");
  certificate->needs(app.add_option("--key", tls.key, "Its key")->needs(certificate));
  certificate->needs(
      app.add_option("--authority", tls.authority, "The authority to trust")->needs(certificate));
  app.add_option("--client", tls.clients, "The names that a worker admits")->needs(certificate);
  app.add_flag("--insecure", options.insecure, "Allow other hosts without TLS");
  CLI11_PARSE(app, argc, argv);

  if (*certificate) options.tls = tls;
  if (options.port) work(options);
  direct(options, addresses, blocks);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
