// Polls the registers of a Modbus RTU server as fast as the bus allows, and has a write overtake the polls.
#include <penstock/connect/modbus.hpp>
#include <penstock/connect/modbus_simulated.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/latest.hpp>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <atomic>
#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

using namespace penstock;
using namespace std::chrono_literals;

namespace {

using Bus = Guard<modbus::Client>;

struct Reading {
  long poll;  // counted over all registers
  std::uint16_t value;
};

class Dashboard {
 public:
  Dashboard(Runtime& rt, Bus bus, int unit, int count) : bus_{std::move(bus)}, unit_{unit} {
    const auto give_up = [](const PollMiss& miss) {
      if (miss.failures == 3) std::rethrow_exception(miss.failure);
    };
    for (int address = 0; address < count; ++address) {
      const auto read = [unit, address, polls = polls_](modbus::Client& client) {
        return Reading{++*polls, client.read_holding<std::uint16_t>(unit, address)};
      };
      registers_.push_back(
          (bus_.poll(read, {.every = 1ms, .backoff = 50ms, .on_miss = give_up}) | sink::latest()).run(rt));
    }
  }

  /// Looks, as a display would, until every register has been read since this call, and prints them.
  void show() const {
    const auto stale = [begun = polls_->load()](const Latest<Reading>& newest) {
      return newest.get().value_or(Reading{}).poll <= begun;
    };
    while (std::ranges::count_if(registers_, stale) > 0) std::this_thread::sleep_for(20ms);
    std::cout << "registers:";
    for (const auto& newest : registers_) std::cout << ' ' << newest.get()->value;
    std::cout << '\n';
  }

  void write_urgently(int address, std::uint16_t value) const {
    const auto write = [&](modbus::Client& client) {
      client.write_register(unit_, address, value);
      return polls_->load();
    };
    const auto written = bus_.submit(write, {.priority = priority::highest});
    const long begun = *polls_;
    const long ahead = std::max(0L, written.get() - begun);
    std::cout << "wrote " << value << " to register " << address << "; polls that went first: " << ahead
              << '\n';
  }

 private:
  Bus bus_;
  int unit_;
  std::shared_ptr<std::atomic<long>> polls_ = std::make_shared<std::atomic<long>>(0);  // that have begun
  std::vector<Latest<Reading>> registers_;
};

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"Polls the holding registers of a Modbus RTU server, or of a simulated one."};
  std::optional<std::string> port;
  modbus::RtuOptions options{.timeout = 500ms, .reopen = false};
  int unit = 1;
  int count = 8;
  std::vector<std::uint16_t> write;
  std::string parity = "none";
  const std::map<std::string, serial::Parity> parities{
      {"none", serial::Parity::none}, {"even", serial::Parity::even}, {"odd", serial::Parity::odd}};
  app.add_option("--port", port, "The bus's serial port, such as /dev/ttyUSB0");
  app.add_option("--baud", options.baud, "Its speed")
      ->check(CLI::Range(300, 4'000'000))
      ->capture_default_str();
  app.add_option("--parity", parity, "Its parity")->check(CLI::IsMember(parities))->capture_default_str();
  app.add_option("--stop-bits", options.stop_bits, "Its stop bits")->capture_default_str();
  app.add_option("--unit", unit, "The server's address")->check(CLI::Range(1, 247))->capture_default_str();
  app.add_option("--registers", count, "How many to poll, from 0 up")
      ->check(CLI::Range(1, 125))
      ->capture_default_str();
  app.add_option("--write", write, "A register and its new value; without this a real server is only read")
      ->expected(2);
  CLI11_PARSE(app, argc, argv);
  options.parity = parities.at(parity);

  std::optional<testkit::SimulatedDevice> line;
  Runtime rt;
  int status = 0;
  try {
    if (!port) {
      const modbus::SimulatedUnits server{{1}, 8};
      server.set(1, modbus::Table::holding_registers, 0, {100, 101, 102, 103, 104, 105, 106, 107});
      port = line.emplace(server.firmware(), testkit::DeviceOptions{.lines = false}).path();
      if (write.empty()) write = {3, 1500};
    }
    const Dashboard dashboard{rt, modbus::rtu(rt, *port, options), unit, count};
    dashboard.show();
    if (!write.empty()) {
      dashboard.write_urgently(write[0], write[1]);
      dashboard.show();
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    status = 1;
  }
  rt.shutdown(1s);
  return status;
}
