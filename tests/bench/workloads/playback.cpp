// join_by_key, many queries in one playback, and the weblog example's pipeline against mawk.
// The size of `weblog` is in MB: `bench weblog --measure 2000` reads 2 GB, and `--by-hand` has mawk do it.
#include <penstock/io/file.hpp>
#include <penstock/penstock.hpp>

#include <sys/resource.h>
#include <cstdio>
#include <support/scratch.hpp>
#include <unordered_map>

#include "../../../examples/weblog/generated.hpp"
#include "../../../examples/weblog/report.hpp"
#include "workload.hpp"

namespace bench {
namespace {

using namespace penstock;
using namespace std::chrono_literals;

struct Mark {
  i64 id;
  i64 time;
  bool begins;
};

/// Begins and ends take turns, and each end is that of the begin `open` before it.
Mark mark_at(i64 index, i64 open) {
  const bool begins = index % 2 == 0;
  return {peer::mix(index / 2 - (begins ? 0 : open)), index, begins};
}

Workload join(const char* name, i64 open, Duration timeout) {
  const auto by_flow = [=](i64 count) {
    Runtime rt;
    const i64 events = count + 2 * open;
    const auto total =
        source::iota(i64{0}, events) | flow::map([open](i64 i) { return mark_at(i, open); }) |
        flow::join_by_key([](const Mark& mark) { return mark.id; },
                          [](const Mark& mark) { return mark.begins; },
                          {.timeout = timeout, .max_open = open + 1}) |
        sink::fold(i64{0}, [](i64 sum, const Joined<Mark>& joined) {
          return joined.begin && joined.end ? sum + joined.end->time - joined.begin->time : sum;
        });
    peer::time(events, "ns/event", [&] { return total.run(rt).get(); });
  };
  const auto by_hand = [=](i64 count) {
    const i64 events = count + 2 * open;
    peer::time(events, "ns/event", [&] {
      std::unordered_map<i64, Mark> begun;
      i64 sum = 0;
      for (i64 i = 0, last = opaque(events); i < last; ++i) {
        const Mark mark = mark_at(i, open);
        if (mark.begins) {
          begun.emplace(mark.id, mark);
        } else if (const auto found = begun.find(mark.id); found != begun.end()) {
          sum += mark.time - found->second.time;
          begun.erase(found);
        }
      }
      return sum;
    });
  };
  return {.name = name,
          .size = 2'000'000,
          .penstock = by_flow,
          .checksum = [open](i64 count) { return count / 2 * (2 * open + 1); },
          .by_hand = by_hand,
          .size_matters = false};
}

constexpr std::size_t megabyte = 1'000'000;

/// Calls `use` with each megabyte of the log, and returns the number of lines.
i64 generate(i64 megabytes, const std::function<void(std::string)>& use) {
  GeneratedLog log;
  i64 lines = 0;
  for (i64 i = 0; i < megabytes; ++i) {
    std::string text = log.next(megabyte);
    lines += std::ranges::count(text, '\n');
    use(std::move(text));
  }
  return lines;
}

i64 lines_in(i64 megabytes) {
  return generate(megabytes, [](const std::string& /*text*/) {});
}

/// Each query counts the requests of a log in memory, apart from those of a status that none has.
Workload queries(const char* name, int count) {
  const auto measure = [count](i64 megabytes) {
    std::vector<Bytes> chunks;
    const i64 lines = generate(megabytes, [&](std::string text) { chunks.emplace_back(std::move(text)); });
    Runtime rt;
    peer::time(lines, "ns/line", [&] {
      Playback playback{rt};
      playback.add(source::from(chunks) | requests({}), &Request::time);
      std::vector<Future<i64>> answers;
      for (int query = 0; query < count; ++query) {
        answers.push_back((playback.get<Request>() |
                           flow::filter([query](const Request& request) { return request.status != query; }) |
                           sink::fold(i64{0}, [](i64 sum, const Request& /*request*/) {
                             return sum + 1;
                           })).run(playback));
      }
      playback.run().get();
      i64 total = 0;
      for (const auto& answer : answers) total += answer.get();
      return total;
    });
  };
  return {.name = name,
          .size = 20,
          .penstock = measure,
          .checksum = [count](i64 megabytes) { return count * lines_in(megabytes); },
          .size_matters = false};
}

/// Times one pass of `analyse`, which gives the number of requests in a file.
void time_on_file(i64 megabytes, i64 (*analyse)(const std::string& path), const char* note) {
  const Scratch scratch;
  const i64 lines = generate(megabytes, [&](const std::string& text) { scratch.append("log", text); });
  const i64 start = peer::now();
  const i64 total = analyse(scratch / "log");
  const double each = static_cast<double>(peer::now() - start) / static_cast<double>(lines);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  peer::report(each, "ns/line", total,
               note ? note : "at most " + std::to_string(usage.ru_maxrss / 1024) + " MB");
}

i64 by_playback(const std::string& path) {
  Report report;
  Runtime rt;
  Playback playback{rt};
  playback.add(file::read(path) | requests({.name = path}), &Request::time);
  report.subscribe(playback);
  playback.run();
  report.wait();
  return static_cast<i64>(report.total());
}

i64 by_mawk(const std::string& path) {
  const std::string command =
      "mawk '{ hours[substr($4, 2, 14)]++; statuses[$9]++; paths[$7]++ } "
      "END { for (s in statuses) n += statuses[s]; printf \"%.0f\", n }' '" +
      path + "'";
  const std::unique_ptr<FILE, int (*)(FILE*)> output{popen(command.c_str(), "r"), pclose};
  std::array<char, 32> text{};
  if (!output || std::fgets(text.data(), text.size(), output.get()) == nullptr)
    throw Error{"cannot run mawk"};
  return std::stoll(text.data());
}

const Registration join_10{join("join_10", 10, Duration::max())};
const Registration join_10_timed{join("join_10_timed", 10, 1h)};
const Registration join_million{join("join_million", 1'000'000, 1h)};
const Registration one_query{queries("playback_1", 1)};
const Registration ten_queries{queries("playback_10", 10)};
const Registration weblog{{.name = "weblog",
                           .size = 200,
                           .penstock = [](i64 megabytes) { time_on_file(megabytes, by_playback, nullptr); },
                           .checksum = lines_in,
                           .by_hand = [](i64 megabytes) { time_on_file(megabytes, by_mawk, "mawk"); },
                           .size_matters = false}};

}  // namespace
}  // namespace bench
