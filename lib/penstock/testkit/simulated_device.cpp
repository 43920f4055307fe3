#include <penstock/core/errors.hpp>
#include <penstock/core/log.hpp>
#include <penstock/io/descriptor.hpp>
#include <penstock/testkit/simulated_device.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <termios.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <shared_mutex>
#include <system_error>
#include <thread>
#include <utility>

namespace penstock::testkit {
namespace {

constexpr int forever = -1;
constexpr int tick_ms = 1;  // nothing signals that a pseudo-terminal was opened, so the device looks
constexpr std::size_t longest_line = std::size_t{1} << 20;

void must_succeed(bool succeeded) {
  if (!succeeded) throw Error{"cannot make a simulated device: " + std::generic_category().message(errno)};
}

/// The device's end of a pseudo-terminal. Any thread may call anything.
class Cable {
 public:
  Cable() {
    std::array<char, 64> name{};
    must_succeed(master_ && unplugged_ && ::grantpt(master_.get()) == 0 && ::unlockpt(master_.get()) == 0 &&
                 ::ptsname_r(master_.get(), name.data(), name.size()) == 0);
    path_ = name.data();

    // Only a port that has been open once reports that it is closed.
    const detail::Descriptor port{::open(path_.c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC)};
    termios settings{};
    must_succeed(port && ::tcgetattr(port.get(), &settings) == 0);
    ::cfmakeraw(&settings);
    must_succeed(::tcsetattr(port.get(), TCSANOW, &settings) == 0);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Waits for `events` or a closed port, and says whether the port is open.
  bool wait(short events, int timeout_ms) const {
    const std::shared_lock lock{in_use_};
    std::array<pollfd, 2> watched{{{unplugged_.get(), POLLIN, 0}, {master_.get(), events, 0}}};
    while (::poll(watched.data(), watched.size(), timeout_ms) < 0 && errno == EINTR) continue;
    return watched[0].revents == 0 && (watched[1].revents & POLLHUP) == 0;
  }

  /// Sleeps, and says whether the cable is still plugged in.
  bool rest(int timeout_ms) const {
    pollfd watched{unplugged_.get(), POLLIN, 0};
    return ::poll(&watched, 1, timeout_ms) <= 0;
  }

  std::string receive() {
    const std::shared_lock lock{in_use_};
    std::array<char, 4096> chunk{};
    const auto count = ::read(master_.get(), chunk.data(), chunk.size());
    return {chunk.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
  }

  bool send(std::string_view bytes) {
    const std::lock_guard one_sender{sending_};
    while (!bytes.empty() && wait(POLLOUT, forever)) {
      const std::shared_lock lock{in_use_};
      const auto count = ::write(master_.get(), bytes.data(), bytes.size());
      if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
    }
    return bytes.empty();
  }

  void unplug() {
    ::eventfd_write(unplugged_.get(), 1);
    const std::lock_guard lock{in_use_};
    master_ = detail::Descriptor{};
  }

 private:
  mutable std::shared_mutex in_use_;  // keeps `master_` open during a call on it
  std::mutex sending_;
  detail::Descriptor master_{::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)};
  detail::Descriptor unplugged_{::eventfd(0, EFD_CLOEXEC)};
  std::string path_;
};

}  // namespace

class SimulatedDevice::Impl {
 public:
  Impl(Firmware firmware, DeviceOptions options)
      : firmware_{std::move(firmware)}, options_{std::move(options)} {}
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() {
    cable_.unplug();
    thread_.join();
  }

  Cable& cable() { return cable_; }

 private:
  void run() {
    try {
      while (cable_.rest(tick_ms)) {
        if (cable_.wait(0, 0)) {
          serve();
        } else {
          answer_all();  // from a program that came and went between two looks
        }
      }
    } catch (...) {
      detail::log_message("the firmware of the simulated device " + cable_.path() +
                          " threw: " + describe(std::current_exception()));
      cable_.unplug();
    }
  }

  void serve() {
    if (!boot()) return;
    cable_.send(options_.banner);
    running_ = true;
    while (cable_.wait(firmware_ ? POLLIN : 0, forever)) answer_all();
    answer_all();
    running_ = options_.boot <= Duration::zero();
    line_.clear();
  }

  bool boot() {
    const auto started = std::chrono::steady_clock::now();
    while (!running_ && std::chrono::steady_clock::now() - started < options_.boot) {
      if (!cable_.wait(0, tick_ms)) return false;
      answer_all();
    }
    return true;
  }

  void answer_all() {
    if (!firmware_) return;
    for (auto bytes = cable_.receive(); !bytes.empty(); bytes = cable_.receive()) {
      if (running_) answer(bytes);
    }
  }

  void answer(const std::string& bytes) {
    if (!options_.lines) {
      cable_.send(firmware_(bytes));
      return;
    }
    for (const char byte : bytes) {
      if (byte != '\n') line_ += byte;
      if (byte == '\n' || line_.size() > longest_line) cable_.send(firmware_(std::exchange(line_, {})));
    }
  }

  Firmware firmware_;
  DeviceOptions options_;
  Cable cable_;
  bool running_ = options_.boot <= Duration::zero();  // input is lost while it is not
  std::string line_;
  std::thread thread_{[this] { run(); }};
};

SimulatedDevice::SimulatedDevice(Firmware firmware, DeviceOptions options)
    : impl_{std::make_unique<Impl>(std::move(firmware), std::move(options))} {}
SimulatedDevice::~SimulatedDevice() = default;

const std::string& SimulatedDevice::path() const noexcept { return impl_->cable().path(); }
bool SimulatedDevice::is_open() const { return impl_->cable().wait(0, 0); }
bool SimulatedDevice::send(std::string_view bytes) { return impl_->cable().send(bytes); }
void SimulatedDevice::unplug() { impl_->cable().unplug(); }

}  // namespace penstock::testkit
