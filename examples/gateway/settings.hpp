// The gateway's flags.
#pragma once

#include <penstock/connect/mqtt.hpp>

#include <CLI/CLI.hpp>
#include <chrono>
#include <cstdint>
#include <string>

struct Settings {
  void declare(CLI::App& app) {
    app.option_defaults()->always_capture_default();
    auto* const real = app.add_option("--line", line, "The serial port of the Modbus meters");
    for (auto* needed : {app.add_option("--polls", polls, "A CSV file of what to poll, read again on SIGHUP"),
                         app.add_option("--gps", gps, "The serial port of the GPS receiver"),
                         app.add_option("--spool", spool, "A folder for what is yet to be published")}) {
      real->needs(needed->needs(real));
    }
    app.add_option("--baud", baud, "The speed of the meters' line")->needs(real);
    app.add_option("--broker", broker_host, "The MQTT broker")->needs(real);
    app.add_option("--broker-port", broker_port)->needs(real);
    app.add_option("--username", username)->needs(real);
    app.add_option("--password", password, "Better given in the environment")->envname("GATEWAY_PASSWORD");
    app.add_option("--authority", authority, "Turns TLS on, and trusts this PEM file")->needs(real);
    app.add_option("--name", name, "The client id, and the first level of each topic");
    app.add_option("--period", seconds, "Seconds that each summary covers")
        ->check(CLI::Range(0.01, 86400.0))
        ->needs(real);
    app.add_option("--udp-host", udp_host, "The address on which to take readings")->needs(real);
    app.add_option("--udp-port", udp_port)->needs(real);
    app.add_option("--http-port", http_port, "For /health, /metrics and the live page, on loopback")
        ->needs(real);
    app.add_flag("--stay", stay, "Keeps the simulation going until Ctrl-C")->excludes(real);
  }

  [[nodiscard]] penstock::Duration period() const {
    return std::chrono::round<penstock::Duration>(std::chrono::duration<double>{seconds});
  }
  [[nodiscard]] penstock::mqtt::Broker broker() const {
    penstock::mqtt::Broker made{broker_host, broker_port, name, username, password};
    if (!authority.empty()) made.tls = penstock::tls::client({.authority = authority});
    return made;
  }

  std::string line, polls, gps, spool;
  int baud = 19200;
  std::string broker_host = "127.0.0.1";
  int broker_port = 1883;
  std::string username, password, authority;
  std::string name = "gateway";
  double seconds = 60;
  std::string udp_host = "127.0.0.1";
  int udp_port = 7000;
  std::uint16_t http_port = 9464;
  bool stay = false;
};
