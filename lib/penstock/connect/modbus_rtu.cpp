#include <penstock/connect/modbus.hpp>

#include <penstock/connect/detail/modbus_frames.hpp>
#include <penstock/io/detail/serial_resource.hpp>
#include <penstock/io/detail/serial_terminal.hpp>

#include <algorithm>
#include <cerrno>
#include <thread>

namespace penstock::modbus {
namespace {

/// Frames are apart by 3.5 characters of 11 bits, and by no less than 1.75 ms.
Duration standard_gap(int baud) {
  return std::chrono::microseconds{std::max(1750, 38'500'000 / std::max(baud, 1) + 1)};
}

serial::Options port_options(const RtuOptions& options) {
  return {.baud = options.baud,
          .parity = options.parity,
          .stop_bits = options.stop_bits,
          .rs485 = options.rs485,
          .echo = options.echo,
          .timeout = options.timeout,
          .gap = options.gap.value_or(standard_gap(options.baud)),
          .settle = Duration::zero(),
          .reopen = options.reopen,
          .min_backoff = options.min_backoff,
          .max_backoff = options.max_backoff};
}

/// Carries the frames of libmodbus over a serial port.
class RtuLine final : public detail::Transport {
 public:
  RtuLine(serial::Port opened, const RtuOptions& options)
      : port(std::move(opened)),
        timeout_(options.timeout),
        turnaround_(options.turnaround),
        byte_time_(serial::terminal::byte_time(port_options(options))) {}

  void exchange(const detail::Request& request, const detail::Call& call) override {
    const bool broadcast = request.unit == MODBUS_BROADCAST_ADDRESS;
    if (request.unit == MODBUS_TCP_SLAVE) request.refuse("that unit exists only over TCP");
    if (broadcast && request.reads) request.refuse("unit 0 is a broadcast, which nobody answers");
    const std::string frame = frames_.run(request.unit, {}, call).output;

    port.begin_exchange();  // a task may have caught a failure, whose reply may still come
    port.write(frame, with_time_for(frame.size()));
    if (broadcast) {
      port.wait_until_sent();
      std::this_thread::sleep_for(turnaround_);
    }
    const int error = broadcast ? 0 : receive(request.unit, call, frame.size());
    error == 0 || detail::is_exception(error) ? port.end_exchange() : port.abandon_exchange();
    if (error != 0) detail::throw_failure(error, request, port.path());
  }

  serial::Port port;

 private:
  /// Reads until libmodbus has a whole frame, and returns its verdict. Silence cannot tell the end of a
  /// frame, since a USB adapter puts pauses inside one.
  int receive(int unit, const detail::Call& call, std::size_t sent) try {
    const TimePoint began = std::chrono::steady_clock::now();
    for (std::string reply;;) {
      const Duration passed = std::chrono::steady_clock::now() - began;
      const Duration left = std::max(with_time_for(sent + reply.size() + 1) - passed, Duration::zero());
      reply += port.read_some(MODBUS_RTU_MAX_ADU_LENGTH, left).view();
      const int error = frames_.run(unit, reply, call).error;
      if (error != ETIMEDOUT) return error;
    }
  } catch (const Timeout&) {
    return ETIMEDOUT;
  }

  [[nodiscard]] Duration with_time_for(std::size_t bytes) const {
    return penstock::detail::later(TimePoint{timeout_}, byte_time_ * static_cast<Duration::rep>(bytes))
        .time_since_epoch();
  }

  detail::RtuFrames frames_;
  Duration timeout_;
  Duration turnaround_;
  Duration byte_time_;
};

}  // namespace

Guard<Client> rtu(Engine& engine, const std::string& path, const RtuOptions& options) {
  require(options.turnaround >= Duration::zero(), "the turnaround of modbus::rtu cannot be negative");
  auto [port, hooks, news] = penstock::detail::serial_resource(path, port_options(options));
  const auto line = std::make_shared<RtuLine>(std::move(port), options);
  const auto on_port = [&](const std::function<void(serial::Port&)>& hook) {
    return [line, hook](Client& /*client*/) { hook(line->port); };
  };
  return {engine,
          Client{line},
          {.prepare = on_port(hooks.prepare),
           .recover = on_port(hooks.recover),
           .interrupt = on_port(hooks.interrupt),
           .idle = on_port(hooks.idle),
           .wake = on_port(hooks.wake),
           .finish = on_port(hooks.finish),
           .hurry = on_port(hooks.hurry)},
          std::move(news)};
}

}  // namespace penstock::modbus
