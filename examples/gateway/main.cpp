// An edge gateway: meters, a GPS and UDP readings go, by the minute and through a spool on disk, to MQTT.
#include <penstock/connect/modbus.hpp>
#include <penstock/connect/mqtt.hpp>
#include <penstock/durable/disk_queue.hpp>
#include <penstock/format/csv.hpp>
#include <penstock/io/file.hpp>
#include <penstock/io/serial.hpp>
#include <penstock/io/udp.hpp>
#include <penstock/penstock.hpp>
#include <penstock/service/service.hpp>

#include <iostream>
#include <optional>

#include "messages.hpp"
#include "settings.hpp"
#include "simulation.hpp"

using namespace penstock;
using namespace std::chrono_literals;

namespace {

/// The rows of a CSV file, with the columns name, unit, address and milliseconds.
std::vector<modbus::Poll> read_polls(Runtime& rt, const std::string& path) {
  const auto as_poll = flow::map([](const format::Record& row) {
    return modbus::Poll{.name = checked_name(row["name"]),
                        .unit = row.number<int>("unit"),
                        .table = modbus::Table::input_registers,
                        .address = row.number<int>("address"),
                        .type = modbus::Type::float32,
                        .every = row.number<int>("milliseconds") * 1ms};
  });
  return (file::read(path) | format::csv({.name = path}) | as_poll | sink::to_vector()).run(rt).get();
}

/// Sums each name's readings up for each period. When it is stopped, it gives the unfinished period too.
Flow<Reading, mqtt::Message> summarize(const Settings& settings) {
  return flow::filter([](const Reading& reading) { return std::isfinite(reading.value); }) |
         flow::window_by_time(Windows::tumbling(settings.period()), &Reading::name, Summary{},
                              [](Summary& summary, const Reading& reading) { summary.add(reading.value); }) |
         flow::map([topic = settings.name + "/readings/"](const auto& window) {
           return mqtt::Message{topic + window.key, window.value.json()};
         });
}

/// Obeys a command ahead of every poll, and answers it. It skips a retained one, which comes at each start.
Flow<mqtt::Message, mqtt::Message> obey(const Guard<modbus::Client>& bus, const Settings& settings) {
  const auto carry_out = [bus, topic = settings.name + "/replies"](const mqtt::Message& command) {
    const auto write = [text = command.payload](modbus::Client& client) {
      const Switch wanted = Switch::parse(text);
      client.write_coil(wanted.unit, wanted.coil, wanted.on);
      return std::string{"done"};
    };
    return bus.submit(write, {.priority = priority::highest})
        .recover([](const std::exception& error) { return std::string{error.what()}; })
        .then([=](const std::string& result) {
          return mqtt::Message{topic, command.payload.substr(0, 100) + ": " + result};
        });
  };
  return flow::filter([](const mqtt::Message& command) { return !command.retain; }) |
         flow::map_async(1, carry_out);
}

/// Prints each message once it is on the disk.
Sink<mqtt::Message, Future<void>> into(const DiskQueue<mqtt::Message>& spool) {
  const auto store = [spool](const mqtt::Message& message) {
    std::string line = "spooled " + message.topic + ' ' + message.payload + '\n';
    return spool.offer(message).then([line](Offer /*accepted*/) { return line; });
  };
  return flow::map_async(256, store) |
         sink::for_each([](const std::string& line) { std::cout << line << std::flush; });
}

int serve(const Settings& settings, const udp::Socket& socket) {
  Runtime rt;
  Service service{rt, {.grace = 5s}};
  const DiskQueue<mqtt::Message> spool{rt, settings.spool, {.max_bytes = 256 << 20}};
  const mqtt::Broker broker = settings.broker();

  const auto bus = modbus::rtu(rt, settings.line, {.baud = settings.baud});
  const modbus::PollList polls{read_polls(rt, settings.polls)};
  const auto gps = serial::open(rt, settings.gps, {.baud = 9600, .settle = 0s, .reopen = true});

  auto taken = service.metrics().counter("gateway_udp_readings", "Readings that came by UDP.");
  const Source<Reading> meters = modbus::poll(bus, polls) | flow::map([](const modbus::Reading& reading) {
                                   return Reading{reading.name, reading.value};
                                 });
  const Source<Reading> positions = serial::lines(gps) | flow::map_concat(position_in);
  const Source<Reading> others =
      socket.source() | flow::collect([](const udp::Datagram& in) { return Reading::parse(in.data); }) |
      flow::do_on_next([taken](const Reading& /*reading*/) { taken.add(); });

  // A command that is over a minute old when the gateway comes back is no longer urgent, but dangerous.
  const mqtt::SourceOptions commands{.session_expiry = 1min};
  const mqtt::SinkOptions uplink{.will = mqtt::Message{settings.name + "/lost", "the uplink is down"}};

  // They stop in this order. What the uplink has not sent by then stays in the spool for the next start.
  service.add("commands", mqtt::source(broker, settings.name + "/commands", commands) | obey(bus, settings) |
                              into(spool));
  service.add("readings",
              meters | flow::merge(positions) | flow::merge(others) | summarize(settings) | into(spool));
  service.add("uplink", spool.source() | mqtt::sink(broker, uplink));

  service.watch("meters", bus);
  service.watch("gps", gps);
  service.watch("commands", commands.monitor.state());
  service.watch("uplink", uplink.monitor.state());
  service.watch("spool", [spool] { return QueueLevel{spool.counts().elements, spool.counts().bytes}; });
  service.on_reload([&] { polls.replace(read_polls(rt, settings.polls)); });

  std::cout << "udp " << socket.address().port << "\nhttp " << service.serve({.port = settings.http_port})
            << std::endl;
  return service.run();
}

}  // namespace

int main(int argc, char** argv) try {
  Settings settings;
  CLI::App app{"An edge gateway. With no flags, it runs on simulated devices and a broker of its own."};
  settings.declare(app);
  CLI11_PARSE(app, argc, argv);

  std::optional<Simulation> simulation;
  if (settings.line.empty()) simulation.emplace(settings);
  const udp::Socket socket = udp::open({.host = settings.udp_host, .port = settings.udp_port});
  if (simulation) simulation->start(settings, socket.address().port);
  return serve(settings, socket);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
