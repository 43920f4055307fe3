#pragma once

#include <penstock/connect/detail/modbus_request.hpp>

#include <modbus.h>

#include <functional>
#include <memory>
#include <string>

namespace penstock::modbus::detail {

/// One call of libmodbus, which returns -1 and sets `errno` if it fails.
using Call = std::function<int(modbus_t*)>;

/// The way to the units: an RTU line or a TCP connection.
class Transport {
 public:
  virtual ~Transport() = default;
  /// Sends the request that `call` makes, and has it take the reply. It may be called more than once.
  virtual void exchange(const Request& request, const Call& call) = 0;
};

using Library = std::unique_ptr<modbus_t, decltype(&modbus_free)>;

/// Owns `context`, which is to use `socket` and to wait `timeout_us` for a whole reply.
Library library_on(modbus_t* context, int socket, std::int64_t timeout_us);
/// Returns 0, or the error of the call.
int error_of(const Call& call, modbus_t* context);
/// Whether an error of libmodbus stands for an exception reply.
bool is_exception(int error);
/// Throws the `ExceptionReply`, `Timeout` or `BadReply` that an error of libmodbus stands for.
[[noreturn]] void throw_failure(int error, const Request& request, const std::string& place);

}  // namespace penstock::modbus::detail
