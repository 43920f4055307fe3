// Asks three questions of W3C or Apache logs in one pass, and of the same logs live.
#include <penstock/durable/checkpoints.hpp>
#include <penstock/io/file.hpp>
#include <penstock/penstock.hpp>

#include <unistd.h>
#include <CLI/CLI.hpp>
#include <atomic>
#include <iostream>

#include "generated.hpp"
#include "report.hpp"

using namespace penstock;
using namespace std::chrono_literals;

namespace {

struct Settings {
  std::vector<std::string> files;
  std::optional<format::LogFormat> layout;
  std::optional<std::string> state;
  bool follow = false;
  bool skip_bad = false;
  std::size_t top = 10;
};

constexpr std::size_t megabyte = 1'000'000;

Source<Bytes> generated(std::size_t megabytes) {
  return source::iota(std::size_t{0}, megabytes) |
         flow::map(
             [log = GeneratedLog{}](std::size_t /*part*/) mutable { return Bytes{log.next(megabyte)}; });
}

Source<Bytes> bytes_of(const std::string& name, bool follow) {
  if (name == "-") return file::standard_input();
  if (follow && !name.ends_with(".gz")) return file::follow(name);
  return file::read(name);
}

/// A flow that is chosen by the first bytes cannot be saved, so this goes by the name.
Source<Request> saved_requests(const format::Options& options,
                               const std::optional<format::LogFormat>& layout) {
  Source<Bytes> bytes = bytes_of(options.name, true);
  if (options.name.ends_with(".gz")) bytes = bytes | unzipped(options.name);
  return bytes | format::parse_lines(RequestParser{layout}, options);
}

/// Prints the report every two seconds, if it has changed. The ticks are events too, at the playback's
/// present time, so they take their turn among the requests.
void print_as_it_changes(Playback& playback, const Report& report, std::size_t top) {
  struct Refresh {};
  playback.add(source::tick(2s) | flow::map([](auto /*tick*/) { return Refresh{}; }),
               [&playback](Refresh /*refresh*/) { return playback.clock().now(); }, {.idle = 1ms});
  (playback.get<Refresh>() | flow::map([&report](Refresh /*refresh*/) { return report.total(); }) |
   flow::distinct_until_changed().forgettable() | sink::for_each([&report, top](std::uint64_t /*total*/) {
     report.print(std::cout, top);
     std::cout << std::endl;
   })).run(playback);
}

void show_progress(const Future<std::uint64_t>& played, const std::atomic<std::uint64_t>& bytes_read) {
  while (!played.wait_for(500ms)) std::cerr << '\r' << bytes_read / megabyte << " MB read" << std::flush;
  std::cerr << "\r\033[K";
}

void analyse(const Settings& settings) {
  Report report;
  const Tally bad;
  std::atomic<std::uint64_t> bytes_read{0};
  Runtime rt;
  Playback playback = settings.state ? Playback{rt, Checkpoints{*settings.state}} : Playback{rt};

  const auto options_for = [&](const std::string& name) {
    return format::Options{.name = name, .skip_bad = settings.skip_bad ? std::optional{bad} : std::nullopt};
  };
  const auto read = [&](const Source<Bytes>& bytes, const std::string& name) -> Source<Request> {
    return bytes | flow::do_on_next([&](const Bytes& chunk) { bytes_read += chunk.size(); }) |
           requests(options_for(name), settings.layout);
  };
  std::vector<Source<Request>> logs;
  for (const auto& name : settings.files) {
    logs.push_back(settings.state ? saved_requests(options_for(name), settings.layout)
                                  : read(bytes_of(name, settings.follow), name));
  }
  if (logs.empty()) logs.push_back(read(generated(8), "the generated log"));
  // No answer depends on the order, so late lines may pass, and whole files are read one at a time.
  if (!settings.follow) logs = {source::from(logs) | flow::flat_map_concat(std::identity{})};
  for (const auto& log : logs) {
    playback.add(log, &Request::time,
                 {.late = Late::pass({}), .idle = settings.follow ? 100ms : Duration::max()});
  }

  report.subscribe(playback);
  if (settings.follow) print_as_it_changes(playback, report, settings.top);
  const auto played = playback.run();
  if (!settings.follow && isatty(STDERR_FILENO) != 0) show_progress(played, bytes_read);
  const std::exception_ptr failure = played.error();
  report.wait();
  if (failure) std::rethrow_exception(failure);
  report.print(std::cout, settings.top);
  if (bad.count() > 0)
    std::cerr << "Lines skipped: " << bad.count() << ". The first was " << bad.first() << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  Settings settings;
  std::size_t megabytes = 0;
  CLI::App app{"Prints the requests per hour, the counts by status and the top paths of web server logs."};
  auto* files =
      app.add_option("files", settings.files,
                     "W3C or Apache logs, gzipped or not; - for standard input. With none, a made-up log");
  auto* follow =
      app.add_flag("-f,--follow", settings.follow, "Go on reading as the files grow, until interrupted")
          ->needs(files);
  app.add_option("--state", settings.state, "A folder to save the counts in, and to go on from after a kill")
      ->needs(follow);
  app.add_option_function<std::string>(
         "--log-format", [&](const std::string& text) { settings.layout.emplace(text); },
         "The server's LogFormat or log_format string, for a layout other than the combined one")
      ->needs(files);
  app.add_flag("--skip-bad", settings.skip_bad,
               "Skip and count malformed lines, rather than stop at the first");
  app.add_option("--top", settings.top, "How many paths to list")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  app.add_option("--generate", megabytes, "Write a made-up log of this many MB to standard output")
      ->check(CLI::Range(1, 1'000'000))
      ->excludes(files);
  CLI11_PARSE(app, argc, argv);

  if (megabytes > 0) {
    Runtime rt;
    (generated(megabytes) | file::standard_output()).run(rt).get();
  } else {
    analyse(settings);
  }
} catch (const std::exception& error) {
  std::cerr << "weblog: " << error.what() << '\n';
  return 1;
}
