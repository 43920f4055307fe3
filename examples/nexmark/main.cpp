// Runs nine Nexmark queries on one core, on all, and on worker processes, and checks each answer.
#include <CLI/CLI.hpp>
#include <iomanip>
#include <iostream>
#include <list>
#include <penstock/flow/identity.hpp>
#include <penstock/hot/by_key.hpp>
#include <penstock/hot/on_event_time.hpp>
#include <penstock/remote/node.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/to_vector.hpp>
#include <penstock/source/from.hpp>
#include <span>
#include <thread>

#include "../cluster/worker_process.hpp"
#include "loops.hpp"
#include "queries.hpp"

namespace nexmark {
namespace {

struct Query {
  std::string name;
  bool (*reads)(const Event&);
  Id (*key_of)(const Event&);
  Flow<Event, Row> for_each_key;
  Flow<Row, Row> for_all_keys = flow::identity();
};

std::vector<Query> queries() {
  const Flow<Event, Bid> bids = flow::collect_type<Bid>();
  const Flow<Event, Row> sales = q9();
  return {{"q1", is_bid, auction_of, bids | q1()},
          {"q2", is_bid, auction_of, bids | q2()},
          {"q3", is_no_bid, person_of, q3()},
          {"q4", is_no_person, auction_of, sales, q4_mean()},
          {"q5", is_bid, auction_of, bids | q5(), best_by(&Row::c)},
          {"q7", is_bid, auction_of, bids | q7(), best_by(&Row::b)},
          {"q8", is_no_bid, person_of, q8()},
          {"q9", is_no_person, auction_of, sales},
          {"q11", is_bid, person_of, bids | q11()}};
}

std::map<std::string, loop::Rows> right_answers(const std::vector<Event>& events) {
  const std::vector<Bid> bids = only<Bid>(events);
  std::map<std::string, loop::Rows> answers{
      {"q1", loop::q1(bids)},   {"q2", loop::q2(bids)},   {"q3", loop::q3(events)},
      {"q4", loop::q4(events)}, {"q5", loop::q5(bids)},   {"q7", loop::q7(bids)},
      {"q8", loop::q8(events)}, {"q9", loop::q9(events)}, {"q11", loop::q11(bids)}};
  for (auto& [name, rows] : answers) std::ranges::sort(rows);
  return answers;
}

/// Prints the nanoseconds that each of `count` events takes, or throws if the answer is wrong.
void check(Runtime& rt, Id count, const Source<Event>& input, const Flow<Event, Row>& query,
           const loop::Rows& right) {
  const auto stream = input | flow::on_event_time(time_of, query, {.disorder = disorder}) | sink::to_vector();
  const auto start = std::chrono::steady_clock::now();
  loop::Rows rows = stream.run(rt).get();
  std::cout << std::setw(12) << (std::chrono::steady_clock::now() - start).count() / count << std::flush;
  std::ranges::sort(rows);
  if (rows != right) throw std::logic_error{"the answer is wrong"};
}

[[noreturn]] void work(const remote::NodeOptions& options) {
  Runtime rt;
  remote::Node node{rt, options};
  for (const Query& query : queries()) node.offer(query.name, query.for_each_key);
  std::cout << node.address() << std::endl;
  for (;;) ::pause();
}

void direct(Id count, unsigned shards) {
  const std::list<WorkerProcess> processes(shards);
  std::vector<std::string> addresses;
  for (const WorkerProcess& process : processes) addresses.push_back(process.address());
  const remote::Workers workers{addresses};
  Runtime rt;
  const remote::Node node{rt};
  const std::vector<Event> events = generate(count);
  const auto answers = right_answers(events);

  std::cout << "Nanoseconds for each of " << count << " events:\n"
            << "query      rows    one core   all cores   processes\n";
  for (const auto& [name, reads, key_of, for_each_key, for_all_keys] : queries()) {
    const loop::Rows& right = answers.at(name);
    const Source<Event> input = source::from(std::span{events}) | flow::filter(reads);
    std::cout << std::left << std::setw(5) << name << std::right << std::setw(10) << right.size();
    check(rt, count, input, for_each_key | for_all_keys, right);
    check(rt, count, input, flow::by_key(shards, key_of, for_each_key) | for_all_keys, right);
    check(rt, count, input, flow::by_key(workers, key_of, node.flow<Event, Row>(name)) | for_all_keys, right);
    std::cout << '\n';
  }
  std::cout << "Every answer is that of a plain loop.\n";
}

}  // namespace
}  // namespace nexmark

int main(int argc, char** argv) try {
  penstock::remote::NodeOptions options;
  nexmark::Id count = 20'000;
  unsigned shards = std::clamp(std::thread::hardware_concurrency(), 1U, 64U);

  CLI::App app{"Runs queries of the Nexmark benchmark, and checks their answers."};
  app.add_option("--events", count, "How many; 10,000 are a second of the auction site")
      ->check(CLI::Range(1, 100'000'000))
      ->capture_default_str();
  app.add_option("--shards", shards, "How many cores, and how many worker processes")
      ->check(CLI::Range(1, 64))
      ->capture_default_str();
  app.add_option("--listen", options.port, "Be a worker on this port; 0 for a free one");
  CLI11_PARSE(app, argc, argv);

  if (options.port) nexmark::work(options);
  nexmark::direct(count, shards);
} catch (const std::exception& error) {
  std::cerr << '\n' << error.what() << '\n';
  return 1;
}
