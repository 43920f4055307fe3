#include <penstock/flow/identity.hpp>
#include <penstock/flow/throttle.hpp>
#include <penstock/graph/also_to.hpp>
#include <penstock/io/io_error.hpp>
#include <penstock/io/serial.hpp>
#include <penstock/testkit/simulated_device.hpp>

#include <filesystem>

#include "devices/child.hpp"
#include "io/plain_socket.hpp"
#include "service/fixture.hpp"
#include "support/scratch.hpp"

namespace penstock::watching_test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using Ignore = Sink<int, Future<void>>;

constexpr const char* promtool = "/usr/bin/promtool";
constexpr const char* chromium = "/usr/bin/chromium";
constexpr const char* awkward = "<img src=x onerror=\"document.title='taken'\">\\\n\xFF";

Ignore ignore() { return sink::ignore(); }
Source<int> forever() { return range(0, std::numeric_limits<int>::max()); }

/// What promtool has against `metrics`.
std::string complaints(const std::string& metrics) {
  const Scratch scratch;
  return Child{{"/bin/sh", "-c", R"("$0" check metrics <"$1")", promtool, scratch.write("metrics", metrics)}}
      .finish();
}

class Watching : public ServiceTest {
 protected:
  explicit Watching(const ServiceOptions& options = {}) : ServiceTest(options) {}

  [[nodiscard]] std::string ask(const std::string& request) const {
    const PlainSocket socket;
    socket.connect(port);
    socket.send(request);
    return socket.receive(std::size_t{4} << 20);
  }
  [[nodiscard]] std::string get(const std::string& path) const {
    return ask("GET " + path + " HTTP/1.1\r\nHost: localhost:1\r\n\r\n");
  }
  /// Asks until the answer has `part`, and gives its body.
  std::string await(const std::string& path, const std::string& part) const {
    std::string answer;
    eventually([&] { return (answer = get(path)).find(part) != std::string::npos; });
    EXPECT_THAT(answer, HasSubstr(part));
    return answer.substr(answer.find("\r\n\r\n") + 4);
  }

  int port = service.serve({.port = 0, .timeout = 1h});
};

TEST_F(Watching, HealthNamesEachProblem) {
  std::atomic<bool> broken = true;
  testkit::SimulatedDevice device;
  service.watch("meter", serial::open(rt, device.path(), {.settle = 0s}));
  service.check("disk", [&] { broken ? throw Boom{"it is full"} : void(); });
  service.add("flaky", [&] { return ((broken ? failing() : source::never<int>()) | ignore()).run(rt); },
              {.options = {.min_backoff = 1h, .max_backoff = 1h}});
  EXPECT_THAT(get("/health"), AllOf(StartsWith("HTTP/1.1 503 "), HasSubstr("\"flaky\" has not started")));
  start();
  EXPECT_THAT(await("/health", "the stream \"flaky\" has failed: boom"),
              HasSubstr("the check \"disk\" fails: it is full"));

  broken = false;
  service.restart("flaky");
  EXPECT_EQ(await("/health?x=1", "HTTP/1.1 200 "), "ok\n");
  device.unplug();
  await("/health", "the connection \"meter\" is disconnected");
  EXPECT_THAT(get("/metrics"), AllOf(HasSubstr("penstock_connection_up{connection=\"meter\"} 0\n"),
                                     HasSubstr("penstock_stream_failures_total{stream=\"flaky\"} 1\n")));
  EXPECT_EQ(finish(), 0);
}

class WatchingClosely : public Watching {
 protected:
  WatchingClosely() : Watching({.stuck_after = 1ms}) {}
};

TEST_F(WatchingClosely, AStreamThatIsBlockedInAStageIsUnhealthyAndTheStageIsNamed) {
  std::promise<void> release;
  const auto blocking = flow::map([&](int x) { return release.get_future().wait(), x; }).named("slow");
  service.add("unwatched", [&] { return (range(0, 1) | blocking | ignore()).run(rt); });
  start();
  await("/health", "the stream \"unwatched\" is stuck");
  EXPECT_THAT(await("/state", R"("reason":"running","stage":"flow::map \"slow\" at)"),
              HasSubstr(R"({"from":0,"to":1,"count":null})"));
  release.set_value();
  EXPECT_EQ(exit_status(), 0);
}

TEST_F(Watching, CountsEveryElementBetweenFusedStagesAndAcrossABoundary) {
  const Flow<int, int> same = flow::identity();
  const auto even = flow::filter([](int x) { return x % 2 == 0; }).named("even");
  service.add("idle", source::never<int>() | ignore());
  service.add("counted", [&](const Watch& watch) {
    return watch(range(0, 1000) | even | same.async() | same.async() | flow::take(600) | ignore()).run(rt);
  });
  start();
  await("/state", "\"completed\"");
  const std::string metrics = get("/metrics");
  const auto has = [](const std::string& metric, const std::string& stage, const std::string& value) {
    return ContainsRegex(metric + "[{]stream=\"counted\",node=\"" + stage + "[^}]*[}] " + value + "\n");
  };
  EXPECT_THAT(metrics, has("in_total", "1\",stage=\"flow::filter ..?even", "1000"));
  EXPECT_THAT(metrics, has("out_total", "7\",stage=\"flow::take", "500"));
  EXPECT_THAT(metrics, has("in_total", "8\",stage=\"sink::ignore", "500"));
  EXPECT_THAT(metrics, has("window_elements", "4\",stage=\"async", "[1-9][0-9]*")) << "two boundaries merge";
}

TEST_F(Watching, MetricsPassPromtoolWithManyOfEverythingAndAnyNames) {
  NEEDS(promtool, "promtool, from the package prometheus");
  const Runnable<Future<void>> stream = source::never<int>().named(awkward).async() | ignore();
  for (int i = 0; i < 20; ++i) {
    const std::string name = awkward + std::to_string(i);
    service.add(name, stream);
    const Guard<int> guard{rt, 0};
    service.watch(name, guard);
    guard.submit([](int& /*x*/) {}, {.priority = i % 2}).get();
    service.watch(name, [i] { return QueueLevel{.elements = i, .bytes = 1ULL << 40}; });
    service.metrics().counter("readings", awkward, {{"meter", name}}).add(i);
    service.metrics().gauge_from("level_volts", "The level.", [i] { return 1.0 / i; }, {{"meter", name}});
  }
  service.metrics().gauge_from("broken", "It throws.", []() -> double { throw Boom{}; });
  start();
  await("/health", "ok\n");
  const std::string metrics = await("/metrics", "version=0.0.4");
  EXPECT_EQ(complaints(metrics), "");
  EXPECT_THAT(metrics,
              AllOf(HasSubstr("?19\"} 19\n"), HasSubstr("?0\"} +Inf\n"), HasSubstr("} 1099511627776\n"),
                    HasSubstr("?19\",priority=\"1\"} 1\n"), Not(HasSubstr("\nbroken"))));
}

TEST(Metrics, RefusesJustTheNamesThatPromtoolWould) {
  NEEDS(promtool, "promtool, from the package prometheus");
  const std::vector<std::string> names{
      "a_ms",      "a_s_b",   "a_kilobytes",   "a_hours",       "a_count", "a_sum",
      "a_bucket",  "a_total", "a_gauge_b",     "a_counter",     "aB",      "a:b",
      "a_seconds", "a_watts", "ms_of_a_meter", "counter_volts", "a_kilo",  "a_bits"};
  std::string text;
  for (const std::string& name : names)
    text += "# HELP " + name + " h\n# TYPE " + name + " gauge\n" + name + " 1\n";
  const std::string said = '\n' + complaints(text);
  Metrics metrics;
  for (const std::string& name : names) {
    if (said.find('\n' + name + ' ') != std::string::npos) {
      EXPECT_THROW((void)metrics.gauge(name, "h"), std::invalid_argument) << name;
    } else {
      EXPECT_NO_THROW((void)metrics.gauge(name, "h")) << name;
    }
  }
}

TEST(Metrics, OneNameAndLabelsAreOneSeries) {
  Metrics metrics;
  metrics.counter("drops", "Dropped.", {{"cause", ""}}).add(2);
  metrics.counter("drops_total", "Dropped.").add();
  const Metrics::Gauge depth = metrics.gauge("depth", "How deep.");
  depth.set(5);
  depth.add(-0.5);
  EXPECT_EQ(metrics.to_prometheus(),
            "# HELP depth How deep.\n# TYPE depth gauge\ndepth 4.5\n"
            "# HELP drops_total Dropped.\n# TYPE drops_total counter\ndrops_total{cause=\"\"} 3\n");
  EXPECT_THROW(metrics.counter("drops", "Dropped.").add(-1), std::invalid_argument);
  EXPECT_THROW(metrics.gauge_from("depth", "How deep.", [] { return 1.0; }), std::invalid_argument);
  EXPECT_THROW((void)metrics.gauge("penstock_stream_up", "Taken."), std::invalid_argument);
  EXPECT_THROW((void)metrics.gauge("width", " "), std::invalid_argument);
  EXPECT_THROW((void)metrics.gauge("width", "How wide.", {{"le", "1"}}), std::invalid_argument);
}

TEST_F(Watching, RefusesWhatIsNoPlainRequest) {
  EXPECT_THAT(get("/nothing"), StartsWith("HTTP/1.1 404 "));
  EXPECT_THAT(get("/" + std::string(20'000, 'a')), StartsWith("HTTP/1.1 431 "));
  EXPECT_THAT(ask("\x16\x03\x01 hello\r\n\r\n"), StartsWith("HTTP/1.1 400 "));
  EXPECT_THAT(ask("POST /health HTTP/1.1\r\nContent-Length: 100000\r\n\r\n"), StartsWith("HTTP/1.1 405 "));
  EXPECT_THAT(ask("GET /state HTTP/1.1\r\nHost: elsewhere.test\r\n\r\n"), StartsWith("HTTP/1.1 403 "));
  EXPECT_THAT(ask("HEAD /health HTTP/1.0\r\n\r\n"),
              AllOf(HasSubstr("Content-Length: 3\r\n"), EndsWith("\r\n\r\n")));
}

TEST_F(Watching, TakesARequestThatComesInPieces) {
  const PlainSocket socket;
  socket.connect(port);
  for (const char* piece :
       {"GET /hea", "lth HTTP/1.1\r\n", "Host: 127.0.0.1\r\nAccept", ": */*\r\n\r", "\n"}) {
    socket.send(piece);
    EXPECT_THAT(get("/health"), EndsWith("ok\n"));  // so the server has had its turn
  }
  EXPECT_THAT(socket.receive(1000), EndsWith("ok\n"));
}

TEST_F(Watching, DropsASlowClientAndIdleOnesKeepNobodyOut) {
  const PlainSocket slow;
  slow.connect(service.serve({.port = 0, .timeout = 10ms}));
  slow.send("GET /health HTTP/1.1\r\n");
  EXPECT_EQ(slow.receive(1), "");

  const std::vector<PlainSocket> idle(50);
  for (const PlainSocket& socket : idle) socket.connect(port);
  EXPECT_THAT(get("/health"), EndsWith("ok\n"));
  EXPECT_EQ(idle.front().receive(1), "");
}

TEST_F(Watching, SaysWhyItCannotListen) {
  EXPECT_THAT(
      [&] { service.serve({.port = port}); },
      testing::ThrowsMessage<IoError>(HasSubstr("127.0.0.1:" + std::to_string(port) + ": Address already")));
  EXPECT_THROW(service.serve({.address = "gateway", .port = 0}), IoError);
  EXPECT_THROW(service.serve({.port = 65536}), std::invalid_argument);
}

/// The page once it has run for a few seconds of Chromium's virtual time. It can reach only loopback.
std::string shown_by_chromium(int port) {
  const Scratch home;
  std::vector<std::string> command{"/usr/bin/env", "HOME=" + home / ""};
  if (::geteuid() == 0) {  // Chromium's sandbox needs a plain user
    constexpr uid_t nobody = 65534;
    EXPECT_EQ(::chown((home / "").c_str(), nobody, nobody), 0);
    command.insert(command.end(), {"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"});
  }
  command.insert(command.end(),
                 {chromium, "--headless", "--disable-gpu", "--user-data-dir=" + home / "profile",
                  "--no-proxy-server", "--disable-background-networking", "--disable-component-update",
                  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--enable-logging=stderr",
                  "--virtual-time-budget=2500", "--dump-dom", "http://127.0.0.1:" + std::to_string(port)});
  return Child{command}.finish();
}

TEST_F(Watching, ChromiumDrawsRatesBuffersAndTheStageThatHoldsAStreamBack) {
  NEEDS(chromium, "Chromium");
  const auto paced = flow::throttle(1, 1h).named("uplink");
  service.add(awkward, forever().named(awkward) | flow::boundary({.buffer = 8}) | paced | ignore());
  service.add("moving",
              forever() | flow::also_to(ignore().drop_value()) | flow::throttle(10, 1ms) | ignore());
  service.watch("spool", [] { return QueueLevel{.elements = 12}; });
  start();
  await("/state", R"("buffered":8)");

  const std::string page = shown_by_chromium(port);
  rt.shutdown(0s);  // what the throttle holds back would outlast any grace
  if (page.find("No usable sandbox") != std::string::npos) GTEST_SKIP() << "Chromium has no sandbox here";
  EXPECT_THAT(page, AllOf(HasSubstr(">Healthy<"), HasSubstr("Held back by flow::throttle \"uplink\""),
                          HasSubstr(">8 of 8 buffered<"), HasSubstr("<td>spool</td><td>12 elements</td>")));
  EXPECT_THAT(page, ContainsRegex("class=\"node culprit\"[^>]*><title>flow::throttle"));
  EXPECT_THAT(page,
              AllOf(HasSubstr("class=\"rate\">0/s<"), ContainsRegex("class=\"rate\">[1-9][0-9.]*[KMB]?/s<")));
  EXPECT_THAT(page,
              AllOf(HasSubstr("<h2>&lt;img src=x"), Not(HasSubstr("<img")), HasSubstr("<title>Streams<")));
  EXPECT_THAT(page, Not(HasSubstr("CONSOLE")))
      << "a script has failed, or something was to be loaded from elsewhere";
}

}  // namespace
}  // namespace penstock::watching_test
