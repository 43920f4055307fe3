#include <penstock/io/serial_options.hpp>

#include <penstock/io/detail/serial_terminal.hpp>

namespace penstock::serial::terminal {

Options checked(const std::string& path, Options options) {
  using namespace std::chrono_literals;
  constexpr Duration longest_rs485_delay = 100ms;  // the kernel's limit
  const auto demand = [&](bool holds, const char* rule) {
    if (!holds) refuse(path, rule);
  };
  demand(options.baud > 0, "baud must be above 0");
  demand(options.data_bits >= 5 && options.data_bits <= 8, "data_bits must be from 5 to 8");
  demand(options.stop_bits == 1 || options.stop_bits == 2, "stop_bits must be 1 or 2");
  demand(!options.rts || options.flow_control != FlowControl::rts_cts,
         "rts cannot be set, as flow_control drives it");
  if (options.rs485) {
    demand(!options.rts && options.flow_control != FlowControl::rts_cts,
           "rs485 drives RTS, so neither rts nor rts_cts can be set");
    for (const Duration delay : {options.rs485->delay_before, options.rs485->delay_after}) {
      demand(delay >= 0s && delay <= longest_rs485_delay, "the delays of rs485 must be from 0 to 100 ms");
    }
  }
  demand(options.timeout > 0s, "timeout must be above 0");
  demand(options.gap >= 0s && options.gap < options.timeout, "gap must be from 0 to less than timeout");
  demand(options.settle >= 0s, "settle must not be negative");
  demand(options.drain >= 0s, "drain must not be negative");
  demand(options.max_line > 0, "max_line must be above 0");
  demand(options.min_backoff > 0s, "min_backoff must be above 0");
  demand(options.max_backoff >= options.min_backoff, "max_backoff must be at least min_backoff");
  return options;
}

}  // namespace penstock::serial::terminal
