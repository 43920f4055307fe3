#pragma once

#include <penstock/connect/detail/modbus_transport.hpp>
#include <penstock/io/descriptor.hpp>

#include <string>
#include <string_view>

namespace penstock::modbus::detail {

/// Has libmodbus write and check RTU frames, and leaves the line to the caller.
///
/// libmodbus cannot be parted from its descriptor, and on a port of its own it would know nothing of the
/// gap, echoes, wrong parity or a closing guard. So it gets one end of a socket pair, and never waits there.
/// RTU keeps no state between calls, so a call that ran out of input can be made again with more.
class RtuFrames {
 public:
  struct Result {
    int error;           ///< 0, or ETIMEDOUT if the input is not yet a whole frame, or another of libmodbus
    std::string output;  ///< what the call has written
  };

  RtuFrames();

  /// Makes `call` as the client or the server of `unit`, with `input` as all that there is to read.
  Result run(int unit, std::string_view input, const Call& call);

 private:
  penstock::detail::Descriptor ours_;
  penstock::detail::Descriptor theirs_;
  Library library_{nullptr, modbus_free};
};

}  // namespace penstock::modbus::detail
