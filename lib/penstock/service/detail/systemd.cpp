#include <penstock/service/detail/systemd.hpp>

#include <systemd/sd-daemon.h>

#include <cstdint>
#include <string>

namespace penstock::detail::systemd {
namespace {

void notify(const std::string& state) { sd_notify(0, state.c_str()); }

std::string in_microseconds(Duration time) { return std::to_string(time / std::chrono::microseconds{1}); }

}  // namespace

void ready() { notify("READY=1"); }

void reloading() {
  notify("RELOADING=1\nMONOTONIC_USEC=" +
         in_microseconds(std::chrono::steady_clock::now().time_since_epoch()));
}

void stopping(Duration time) { notify("STOPPING=1\nEXTEND_TIMEOUT_USEC=" + in_microseconds(time)); }

void alive() { notify("WATCHDOG=1"); }

std::optional<Duration> watchdog_interval() {
  std::uint64_t limit = 0;
  if (sd_watchdog_enabled(0, &limit) <= 0) return std::nullopt;
  return std::chrono::microseconds{limit / 2};
}

}  // namespace penstock::detail::systemd
