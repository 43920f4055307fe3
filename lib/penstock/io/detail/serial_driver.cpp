#include <penstock/io/detail/serial_driver.hpp>

#include <linux/major.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <filesystem>

namespace penstock::serial::terminal {
namespace {

std::string driver_name(dev_t device) {
  const std::string link = "/sys/dev/char/" + std::to_string(major(device)) + ':' +
                           std::to_string(minor(device)) + "/device/driver";
  std::array<char, PATH_MAX> target{};
  if (::readlink(link.c_str(), target.data(), target.size() - 1) < 0) return {};
  return std::filesystem::path{target.data()}.filename();
}

bool is_pseudo_terminal(dev_t device) {
  const unsigned kind = major(device);
  return kind == PTY_SLAVE_MAJOR ||
         (kind >= UNIX98_PTY_SLAVE_MAJOR && kind < UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT);
}

}  // namespace

Driver driver_of(int descriptor) {
  struct stat status {};
  if (::fstat(descriptor, &status) != 0) return {};
  Driver driver{.name = driver_name(status.st_rdev)};
  driver.pseudo_terminal = driver.name.empty() && is_pseudo_terminal(status.st_rdev);

  // A USB driver goes on sending when the terminal is stopped, so flow control is up to the adapter.
  // These two have no way to ask it for XON/XOFF, and cdc_acm has none for RTS/CTS.
  if (driver.name == "ch341-uart") driver.ignores_xon_xoff = true;
  if (driver.name == "cdc_acm") {
    driver.ignores_rts_cts = driver.ignores_xon_xoff = true;
    driver.only_counts_errors = true;
    driver.queue_step = std::size_t{20} * 512;  // a buffer is 20 packets, of 64 bytes or at high speed 512
  }
  return driver;
}

}  // namespace penstock::serial::terminal
