// Joins the begin and end events of a trace into durations, and prints the slowest.
#include <penstock/format/csv.hpp>
#include <penstock/io/file.hpp>
#include <penstock/penstock.hpp>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <map>
#include <random>

using namespace penstock;
using Seconds = std::chrono::duration<double>;

namespace {

struct Event {
  Seconds time;
  bool begins;
  std::string id;
  std::string name;
};

struct Settings {
  std::vector<std::string> files;
  std::size_t top = 5;
  double timeout = 60;
  double disorder = 0;
};

Event event_in(const format::Record& row) {
  const std::string kind{row.trimmed("event")};
  if (kind != "begin" && kind != "end")
    throw row.place().error("event is \"" + kind + "\", not begin or end");
  const auto time = row.number<double>("time");
  if (!(std::abs(time) < 4e9)) throw row.place().error("time is out of range (is it in seconds?)");
  return {Seconds{time}, kind == "begin", std::string{row.trimmed("id")}, std::string{row.trimmed("name")}};
}

/// 2,000 overlapping calls, of which every 500th never ends.
Source<Bytes> generated() {
  const std::array<std::string, 3> names{"query", "render", "upload"};
  std::mt19937 random{1};
  std::multimap<std::uint64_t, std::string> rows;
  for (std::uint64_t call = 1; call <= 2000; ++call) {
    const std::string rest = std::to_string(call) + "," + names.at(random() % names.size());
    rows.emplace(100 * call, "begin," + rest);
    if (call % 500 != 0) rows.emplace(100 * call + 1'000'000 / (100 + random() % 20'000), "end," + rest);
  }
  std::string text = "time,event,id,name\n";
  for (const auto& [millisecond, row] : rows) text += std::to_string(millisecond) + "e-3," + row + "\n";
  return source::single(Bytes{text});
}

void print_slowest(const Settings& settings) {
  std::multimap<Seconds, Event, std::greater<>> slowest;
  std::map<JoinOutcome, std::uint64_t> outcomes;
  Runtime rt;
  Playback playback{rt};
  const auto add = [&](const Source<Bytes>& bytes, const std::string& name) {
    playback.add(
        bytes | format::csv({.name = name}) | flow::filter_not(&format::Record::blank) | flow::map(event_in),
        &Event::time, {.disorder = std::chrono::round<Duration>(Seconds{settings.disorder})});
  };
  for (const auto& name : settings.files) add(file::read(name), name);
  if (settings.files.empty()) add(generated(), "the generated trace");

  const auto note = [&](const Joined<Event>& call) {
    ++outcomes[call.outcome];
    if (!call.begin || !call.end) return;
    slowest.emplace(call.end->time - call.begin->time, *call.begin);
    if (slowest.size() > settings.top) slowest.erase(std::prev(slowest.end()));
  };
  const auto timeout = std::chrono::round<Duration>(Seconds{settings.timeout});
  const auto joined =
      (playback.get<Event>() | flow::join_by_key(&Event::id, &Event::begins, {.timeout = timeout}) |
       sink::for_each(note))
          .run(playback);
  const std::exception_ptr failure = playback.run().error();
  joined.get();
  if (failure) std::rethrow_exception(failure);

  std::cout << "The slowest calls\n" << std::fixed << std::setprecision(3);
  for (const auto& [length, begin] : slowest) {
    std::cout << std::setw(10) << length.count() << " s  " << begin.name << ' ' << begin.id << ", from "
              << begin.time.count() << " s\n";
  }
  const std::map<JoinOutcome, const char*> meanings{{JoinOutcome::matched, "ended"},
                                                    {JoinOutcome::no_begin, "ends without a begin"},
                                                    {JoinOutcome::timed_out, "timed out"},
                                                    {JoinOutcome::evicted, "given up to make room"},
                                                    {JoinOutcome::replaced, "begun again before their end"},
                                                    {JoinOutcome::unfinished, "still open at the end"}};
  std::cout << "\nAll calls\n";
  for (const auto& [outcome, count] : outcomes)
    std::cout << std::setw(10) << count << "  " << meanings.at(outcome) << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  Settings settings;
  CLI::App app{"Joins begin and end events into durations, and prints the slowest."};
  app.option_defaults()->always_capture_default();
  app.add_option("files", settings.files,
                 "CSV with the columns time (in seconds), event (begin or end), id and name. With none, a "
                 "made-up trace");
  app.add_option("--top", settings.top, "How many calls to list")->check(CLI::Range(1, 1'000'000));
  app.add_option("--timeout", settings.timeout, "Seconds after which a call is given up")
      ->check(CLI::Range(1e-6, 1e9));
  app.add_option("--disorder", settings.disorder, "Seconds by which rows may be out of order")
      ->check(CLI::Range(0.0, 1e9));
  CLI11_PARSE(app, argc, argv);
  print_slowest(settings);
} catch (const std::exception& error) {
  std::cerr << "trace: " << error.what() << '\n';
  return 1;
}
