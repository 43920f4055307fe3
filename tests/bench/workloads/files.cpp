// Lines of 60 bytes to and from files in the page cache, and through a named pipe. By hand, each is a plain
// loop of `read` or `write` with a buffer of 64 KB. No one waits for the disk.
#include <penstock/flow/take.hpp>
#include <penstock/format/framing.hpp>
#include <penstock/io/descriptor.hpp>
#include <penstock/io/file.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/fold.hpp>
#include <penstock/source/cycle.hpp>
#include <support/scratch.hpp>

#include <fcntl.h>
#include <sys/stat.h>

#include <cstring>
#include <stdexcept>
#include <thread>

#include "workload.hpp"

namespace bench {
namespace {

using namespace penstock;
using detail::Descriptor;

constexpr std::string_view line = "2024-05-30T12:00:00Z sensor=7 volts=230.1 amps=0.42 ok=true\n";
constexpr std::size_t buffer_bytes = 65'536;
constexpr std::size_t file_bytes = 1'000'000;
constexpr std::size_t files_kept = 3;

void write_all(const Descriptor& file, std::string_view bytes) {
  if (::write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes))
    throw std::runtime_error{"cannot write"};
}

/// Calls `flush` with each buffer of lines.
i64 in_buffers(i64 lines, auto flush) {
  std::string buffer;
  for (i64 i = 0; i < lines; ++i) {
    if (buffer.append(line).size() < buffer_bytes) continue;
    flush(buffer);
    buffer.clear();
  }
  flush(buffer);
  return lines * std::ssize(line);
}

Descriptor create(const std::string& path) {
  return Descriptor{::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
}

i64 write_lines(const std::string& path, i64 lines) {
  const Descriptor file = create(path);
  return in_buffers(lines, [&](std::string_view bytes) { write_all(file, bytes); });
}

i64 read_lines(const std::string& path) {
  const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  std::string buffer(buffer_bytes, '\0');
  i64 total = 0;
  std::size_t begun = 0;
  for (ssize_t count = 0; (count = ::read(file.get(), &buffer[begun], buffer.size() - begun)) > 0;) {
    std::string_view rest{buffer.data(), begun + static_cast<std::size_t>(count)};
    for (std::size_t end = 0; (end = rest.find('\n')) != rest.npos; rest.remove_prefix(end + 1)) {
      total += static_cast<i64>(end) + 1;
    }
    std::memmove(buffer.data(), rest.data(), begun = rest.size());
  }
  return total;
}

auto some_lines(i64 lines) { return source::repeat(std::string_view{line}) | flow::take(lines); }

auto sum_of_lines(i64 lines) {
  return framing::lines() | flow::take(lines) |
         sink::fold(i64{0}, [](i64 sum, const Bytes& each) { return sum + std::ssize(each) + 1; });
}

/// Gives a pass the path of a file, and times it.
using Pass = std::function<i64(Runtime&, const std::string& path, i64 lines)>;

enum class Start { no_file, full_file, fed_pipe };

void time_passes(Start start, const Pass& pass, i64 lines) {
  const Scratch scratch;
  const std::string path = scratch / "app.log";
  if (start == Start::full_file) write_lines(path, lines);
  if (start == Start::fed_pipe) ::mkfifo(path.c_str(), 0600);
  Runtime rt;
  peer::time(lines, "ns/line", [&] {
    std::jthread feeder;
    if (start == Start::fed_pipe) feeder = std::jthread{write_lines, path, lines};
    if (start == Start::no_file) ::unlink(path.c_str());
    return pass(rt, path, lines);
  });
}

i64 append_by_flow(Runtime& rt, const std::string& path, i64 lines) {
  return static_cast<i64>((some_lines(lines) | file::append(path, {.sync = false})).run(rt).get());
}

i64 append_by_hand(Runtime& /*rt*/, const std::string& path, i64 lines) { return write_lines(path, lines); }

i64 rotate_by_flow(Runtime& rt, const std::string& path, i64 lines) {
  const auto sink = file::rotate(path, {.max_bytes = file_bytes, .keep = files_kept, .sync = false});
  return static_cast<i64>((some_lines(lines) | sink).run(rt).get());
}

i64 rotate_by_hand(Runtime& /*rt*/, const std::string& path, i64 lines) {
  static std::size_t number = files_kept;
  Descriptor file = create(path);
  std::size_t size = 0;
  return in_buffers(lines, [&](std::string_view bytes) {
    if ((size += bytes.size()) > file_bytes) {
      ::rename(path.c_str(), (path + std::to_string(++number)).c_str());
      ::unlink((path + std::to_string(number - files_kept)).c_str());
      file = create(path);
      size = bytes.size();
    }
    write_all(file, bytes);
  });
}

i64 read_by_flow(Runtime& rt, const std::string& path, i64 lines) {
  return (file::read(path) | sum_of_lines(lines)).run(rt).get();
}

i64 follow_by_flow(Runtime& rt, const std::string& path, i64 lines) {
  return (file::follow(path) | sum_of_lines(lines)).run(rt).get();
}

i64 read_by_hand(Runtime& /*rt*/, const std::string& path, i64 /*lines*/) { return read_lines(path); }

Workload on_files(const char* name, Start start, const Pass& by_flow, const Pass& by_hand) {
  return {.name = name,
          .size = 200'000,
          .penstock = std::bind_front(time_passes, start, by_flow),
          .checksum = [](i64 lines) { return lines * std::ssize(line); },
          .by_hand = std::bind_front(time_passes, start, by_hand)};
}

const Registration appending{on_files("file_append", Start::no_file, append_by_flow, append_by_hand)};
const Registration rotating{on_files("file_rotate", Start::no_file, rotate_by_flow, rotate_by_hand)};
const Registration reading{on_files("file_read", Start::full_file, read_by_flow, read_by_hand)};
const Registration following{on_files("file_follow", Start::full_file, follow_by_flow, read_by_hand)};
const Registration piping{on_files("file_pipe", Start::fed_pipe, read_by_flow, read_by_hand)};

}  // namespace
}  // namespace bench
