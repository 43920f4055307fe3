// What surrounds the gateway when it has no flags: meters, a GPS, a sensor, a broker and an operator.
#pragma once

#include <penstock/connect/modbus_simulated.hpp>
#include <penstock/connect/mqtt.hpp>
#include <penstock/io/udp.hpp>
#include <penstock/penstock.hpp>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "local_broker.hpp"
#include "settings.hpp"

class Simulation {
 public:
  /// Points `settings` at what it simulates.
  explicit Simulation(Settings& settings) {
    set_voltages(0);
    settings.line = line_.path();
    settings.gps = gps_.path();
    settings.spool = folder_.path / "spool";
    settings.polls = folder_.path / "polls.csv";
    settings.broker_port = broker_.port();
    settings.seconds = 1;
    settings.udp_port = settings.http_port = 0;
    std::ofstream{settings.polls}
        << "name,unit,address,milliseconds\nhall,1,0,100\nkiln,2,0,100\npump,3,0,100\n";
  }
  ~Simulation() { rt_.shutdown(std::chrono::seconds{1}); }

  /// Starts the devices, and an operator who watches, switches the kiln off, and then stops the gateway.
  void start(const Settings& settings, int udp_port) {
    using namespace penstock;
    using namespace std::chrono_literals;
    const auto step = [this](auto tick) {
      set_voltages(tick);
      gps_.send("$GPRMC,101459.00,A,5128.6740,N,00000.0840,W,2.4,88.0,140326,,,A*77\r\n");
      return "tank " + std::to_string(70 + tick % 5);
    };
    (source::tick(200ms) | flow::map(step) | udp::send("127.0.0.1", udp_port)).run(rt_);

    const mqtt::Broker broker{.port = broker_.port(), .client_id = "operator"};
    const std::string topics = settings.name + '/';
    const auto watch = [=, stay = settings.stay, summaries = 0](const mqtt::Message& message) mutable {
      std::cout << "arrived " + message.topic + ' ' + message.payload + '\n' << std::flush;
      summaries += message.topic == topics + "readings/kiln" ? 1 : 0;
      if (message.topic == topics + "replies" && !stay) ::kill(::getpid(), SIGTERM);
      const bool is_time = summaries == 2 && message.topic == topics + "readings/kiln";
      return is_time ? std::optional{mqtt::Message{topics + "commands", "2 0 off"}} : std::nullopt;
    };
    (mqtt::source(broker, {topics + "readings/#", topics + "replies"}) | flow::collect(watch) |
     mqtt::sink(broker))
        .run(rt_);
  }

 private:
  struct Folder {
    Folder() {
      std::string name = std::filesystem::temp_directory_path() / "gateway-XXXXXX";
      if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error{"cannot make the folder " + name};
      path = name;
    }
    ~Folder() { std::filesystem::remove_all(path); }
    std::filesystem::path path;
  };

  void set_voltages(std::uint64_t tick) const {
    for (const int unit : {1, 2, 3}) {
      const auto volts = static_cast<float>(228 + unit + tick % 3);
      meters_.set(unit, penstock::modbus::Table::input_registers, 0, penstock::modbus::encode(volts));
    }
  }

  Folder folder_;
  LocalBroker broker_{folder_.path};
  penstock::modbus::SimulatedUnits meters_{{1, 2, 3}};
  penstock::testkit::SimulatedDevice line_ = meters_.plug_in();
  penstock::testkit::SimulatedDevice gps_;
  penstock::Runtime rt_;
};
