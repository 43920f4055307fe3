// Turns the sentences of a GPS receiver, from its port or a file, into a track in CSV.
#include <penstock/flow/collect.hpp>
#include <penstock/flow/concat.hpp>
#include <penstock/flow/map.hpp>
#include <penstock/format/framing.hpp>
#include <penstock/io/file.hpp>
#include <penstock/io/serial.hpp>
#include <penstock/io/signals.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/first.hpp>
#include <penstock/source/single.hpp>

#include <CLI/CLI.hpp>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "nmea.hpp"
#include "sample.hpp"

using namespace penstock;
using namespace std::chrono_literals;

namespace {

Source<std::string> lines_of(const Source<Bytes>& bytes) {
  return bytes | framing::lines() | flow::map([](const Bytes& line) { return std::string{line.view()}; });
}

// Goes on through unplugs. Ctrl-C closes the guard, which completes the lines, and so the file.
Source<std::string> lines_from_port(Runtime& rt, const std::string& path, int baud) {
  const auto receiver = serial::open(rt, path, {.baud = baud, .settle = 0s, .reopen = true});
  (source::signals() | sink::first()).run(rt).on_ready([receiver](const Future<int>& signal) {
    if (!signal.error()) receiver.close([](serial::Port&) {});
  });
  return serial::lines(receiver);
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app{"Writes the positions in NMEA 0183 as CSV. With no file or port, it reads a built-in sample."};
  std::optional<std::string> input, port, output;
  int baud = 9600;
  auto* file_option = app.add_option("file", input, "A capture");
  app.add_option("--port", port, "A receiver's serial port, read until Ctrl-C")->excludes(file_option);
  app.add_option("--baud", baud, "Its speed")->capture_default_str();
  app.add_option("-o,--output", output, "A new file for the track, in place of standard output")
      ->check(CLI::NonexistentPath);
  CLI11_PARSE(app, argc, argv);

  nmea::Tracker tracker;
  Runtime rt;
  const auto lines = port    ? lines_from_port(rt, *port, baud)
                     : input ? lines_of(file::read(*input))
                             : lines_of(source::single(Bytes{sample}));
  const Source<std::string> track =
      lines | flow::collect([&](const std::string& line) { return tracker.row_for(line); }) |
      flow::prepend(source::single(std::string{nmea::Tracker::header}));
  const auto written = (track | (output ? file::write(*output) : file::standard_output())).run(rt);
  written.wait();
  rt.shutdown(1s);

  std::cerr << tracker << '\n';
  written.get();
  if (!tracker.found_sentences())
    throw std::runtime_error{"no sentence had a right checksum (is it NMEA, at this baud rate?)"};
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
