#include <penstock/connect/modbus_simulated.hpp>
#include <penstock/connect/mqtt.hpp>
#include <penstock/io/tcp.hpp>
#include <penstock/io/udp.hpp>

#include <cstdlib>
#include <random>
#include <set>
#include <sstream>

#include "broker_fixture.hpp"
#include "mosquitto.hpp"

namespace penstock::gateway_test {
namespace {

using testing::HasSubstr;

/// The example as a process, between simulated devices and a subscriber.
class Gateway : public testing::Test {
 protected:
  void SetUp() override {
    NEEDS(GATEWAY_EXAMPLE, "the examples");
    plug_in();
    write_polls("hall,1,0,5\nkiln,2,0,5\npump,3,0,5\n");
    Watched watched{rt};
    arrived.allow_commits();
    (mqtt::source(broker, "gateway/#", {.monitor = watched.monitor}) | arrived.sink()).run(rt);
    ASSERT_EQ(watched.next().text(), "connected");
  }

  void start(const std::string& period) {
    process.emplace(std::vector<std::string>{
        GATEWAY_EXAMPLE, "--line", files / "line", "--gps", gps.path(), "--polls", files / "polls.csv",
        "--spool", files / "spool", "--period", period, "--broker-port", std::to_string(server.port()),
        "--udp-port", "0", "--http-port", "0"});
    read_through("udp ");
    udp_port = std::stoi(process->read_line());
    read_through("http ");
    http_port = std::stoi(process->read_line());
  }
  void read_through(const std::string& text) {
    const std::string said = process->read_through(text);
    output += said;
    if (!said.ends_with(text)) throw std::runtime_error{"the gateway has ended: " + said};
  }
  /// Returns whether it ends with success.
  bool end_with(int signal) {
    process->signal(signal);
    output += process->finish();
    return !output.ends_with("[failed]");
  }

  void plug_in() {
    const auto counted = [this, serve = meters.firmware()](const std::string& bytes) {
      std::string reply = serve(bytes);
      if (reply.size() > 1 && reply[1] == 4) ++replies;  // to a read of input registers
      return reply;
    };
    line.emplace(counted, testkit::DeviceOptions{.lines = false});
    std::filesystem::create_symlink(line->path(), files / "line");
  }
  void unplug() {
    std::filesystem::remove(files / "line");
    line.reset();
  }
  void write_polls(const std::string& rows) const {
    std::filesystem::rename(files.write("polls.new", "name,unit,address,milliseconds\n" + rows),
                            files / "polls.csv");
  }
  void send(const std::string& reading) {
    (source::single(reading) | udp::send("127.0.0.1", udp_port)).run(rt).get();
  }

  std::string metrics() {
    const Source<Bytes> request = source::single(Bytes{"GET /metrics HTTP/1.0\r\nHost: localhost\r\n\r\n"});
    const auto join = [](std::string all, const Bytes& more) { return all.append(more.view()); };
    return request.via(tcp::connect("127.0.0.1", http_port))
        .to(sink::fold(std::string{}, join), keep::right)
        .run(rt)
        .get();
  }
  bool metrics_show(const std::string& text) {
    return in_the_end([&] { return metrics().find(text) != std::string::npos; });
  }

  /// Each as its topic and its payload.
  [[nodiscard]] std::set<std::string> spooled() const {
    std::set<std::string> all;
    std::istringstream lines{output};
    for (std::string text; std::getline(lines, text);) {
      if (const std::size_t at = text.find("spooled "); at != std::string::npos)
        all.insert(text.substr(at + 8));
    }
    return all;
  }
  [[nodiscard]] std::set<std::string> published() const {
    std::set<std::string> all;
    for (const mqtt::Message& message : arrived.elements()) all.insert(message.topic + ' ' + message.payload);
    return all;
  }
  [[nodiscard]] bool all_spooled_arrives() const {
    return in_the_end([wanted = spooled(), this] { return std::ranges::includes(published(), wanted); });
  }
  /// How many readings of these names the subscriber has been told of.
  [[nodiscard]] long count_of(const std::vector<std::string>& names) const {
    long count = 0;
    for (const std::string& message : published()) {
      const auto is_about = [&](const std::string& name) {
        return message.starts_with("gateway/readings/" + name + ' ');
      };
      if (std::ranges::any_of(names, is_about))
        count += std::stol(message.substr(message.find("count\":") + 7));
    }
    return count;
  }

  CapturedLog log;
  Scratch files;
  Mosquitto server;
  const mqtt::Broker broker{.port = server.port(), .client_id = "subscriber", .max_backoff = 100ms};
  modbus::SimulatedUnits meters{{1, 2, 3}};
  std::atomic<long> replies = 0;
  std::optional<testkit::SimulatedDevice> line;
  testkit::SimulatedDevice gps;
  Store<mqtt::Message> arrived;
  Runtime rt{{.threads = 2}};

  std::optional<Child> process;
  std::string output;
  int udp_port = 0;
  int http_port = 0;
};

TEST_F(Gateway, EachReadingThatReachesTheSpoolReachesTheSubscriber) {
  const char* const asked = std::getenv("PENSTOCK_KILLS");
  const int kills = asked != nullptr ? std::stoi(asked) : 8;
  std::minstd_rand random{18};
  bool broker_is_up = true;
  const std::array<std::function<void()>, 3> faults{
      [&] { line ? unplug() : plug_in(); },
      [&] { (broker_is_up = !broker_is_up) ? server.start() : server.stop(); },
      [&] { process->signal(SIGHUP); },
  };

  for (int kill = 0; kill < kills; ++kill) {
    start("0.01");
    for (int step = 0; step < 3; ++step) {
      const std::string name = "sensor-" + std::to_string(kill) + '-' + std::to_string(step);
      send(name + " 1");
      read_through("spooled gateway/readings/" + name);
      faults.at(random() % faults.size())();
    }
    std::this_thread::sleep_for(random() % 20'000 * 1us);  // so that the kill may meet any step of the work
    end_with(SIGKILL);
    output += '\n';
  }

  if (!line) plug_in();
  if (!broker_is_up) server.start();
  start("0.01");
  read_through("spooled gateway/readings/kiln");
  read_through("\n");
  EXPECT_GT(spooled().size(), 3 * kills);
  EXPECT_TRUE(all_spooled_arrives());
  RecordProperty("spooled", std::to_string(spooled().size()));
}

TEST_F(Gateway, AReloadOrSigtermLosesNoReadingAtAll) {
  start("60");
  ASSERT_TRUE(metrics_show("penstock_service_healthy 1"));
  for (int reloads = 1; reloads <= 10; ++reloads) {
    send("tank " + std::to_string(reloads));
    send("no/name 1");
    write_polls(reloads % 2 == 0 ? "hall,1,0,1\nkiln,2,0,1\npump,3,0,1\n" : "hall,1,0,1\nshed,2,2,1\n");
    process->signal(SIGHUP);
    ASSERT_TRUE(metrics_show("penstock_service_reloads_total " + std::to_string(reloads)));
    ASSERT_TRUE(eventually([&, before = replies.load()] { return replies > before + 3; }));
  }
  write_polls("this is no poll\n");
  process->signal(SIGHUP);
  ASSERT_TRUE(metrics_show("penstock_service_failed_reloads_total 1"));

  const std::vector<mqtt::Message> commands{{"gateway/commands", "nonsense"}, {"gateway/commands", "2 7 on"}};
  (source::from(commands) | mqtt::sink(broker)).run(rt).get();
  read_through("spooled gateway/replies nonsense: write UNIT COIL on");
  read_through("spooled gateway/replies 2 7 on: done");
  EXPECT_EQ(meters.get(2, modbus::Table::coils, 7), modbus::Registers{1});

  ASSERT_TRUE(metrics_show("gateway_udp_readings_total 10"));
  EXPECT_TRUE(end_with(SIGTERM)) << output;

  // The last summaries may still be in the spool.
  write_polls("");
  start("60");
  EXPECT_TRUE(all_spooled_arrives());
  EXPECT_EQ(count_of({"tank"}), 10);
  EXPECT_GT(count_of({"shed"}), 0);
  EXPECT_EQ(count_of({"hall", "kiln", "pump", "shed"}), replies);
}

}  // namespace
}  // namespace penstock::gateway_test
