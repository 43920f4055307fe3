#include <penstock/io/serial_list.hpp>

#include <algorithm>
#include <fstream>
#include <system_error>

namespace penstock::serial {
namespace {

namespace fs = std::filesystem;

// A directory may be missing, and may go while it is read.
std::vector<fs::path> entries_of(const fs::path& directory) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator at{directory, error}; !error && at != fs::directory_iterator{};
       at.increment(error)) {
    entries.push_back(at->path());
  }
  std::ranges::sort(entries);
  return entries;
}

// A console has no device. The kernel also lists sockets for UARTs that are not fitted, with type 0.
bool is_hardware(const fs::path& terminal) {
  std::error_code error;
  std::string type;
  std::ifstream{terminal / "type"} >> type;
  return fs::exists(terminal / "device", error) && type != "0";
}

}  // namespace

std::vector<PortInfo> list(const fs::path& root) {
  auto links = entries_of(root / "dev/serial/by-id");
  std::ranges::copy(entries_of(root / "dev/serial/by-path"), std::back_inserter(links));

  std::vector<PortInfo> ports;
  for (const fs::path& terminal : entries_of(root / "sys/class/tty")) {
    std::error_code error;
    const fs::path path = root / "dev" / terminal.filename();
    if (!is_hardware(terminal) || !fs::exists(path, error)) continue;
    PortInfo& port = ports.emplace_back(PortInfo{path});
    for (const fs::path& link : links) {
      if (fs::read_symlink(link, error).filename() == path.filename()) port.stable_names.push_back(link);
    }
  }
  return ports;
}

}  // namespace penstock::serial
