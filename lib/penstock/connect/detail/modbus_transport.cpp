#include <penstock/connect/detail/modbus_transport.hpp>

#include <penstock/connect/modbus_client.hpp>

#include <sys/select.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <new>
#include <system_error>

namespace penstock::modbus::detail {

Library library_on(modbus_t* context, int socket, std::int64_t timeout_us) {
  constexpr std::int64_t million = 1'000'000;
  Library library{context, modbus_free};
  if (!library) throw std::bad_alloc{};
  // libmodbus waits with select, and would write past its set.
  if (socket < 0 || socket >= FD_SETSIZE) {
    throw Error{"cannot set up libmodbus: it needs a free file descriptor below " +
                std::to_string(FD_SETSIZE) + " (open the bus before the program opens that many files)"};
  }
  const auto seconds = std::min<std::int64_t>(timeout_us / million, std::numeric_limits<std::int32_t>::max());
  modbus_set_socket(context, socket);
  modbus_set_response_timeout(context, static_cast<std::uint32_t>(seconds),
                              static_cast<std::uint32_t>(timeout_us % million));
  modbus_set_byte_timeout(context, 0, 0);
  return library;
}

int error_of(const Call& call, modbus_t* context) { return call(context) < 0 ? errno : 0; }

bool is_exception(int error) { return error >= EMBXILFUN && error <= EMBXGTAR; }

void throw_failure(int error, const Request& request, const std::string& place) {
  const std::string subject = "cannot " + request.text() + " on " + place + ": ";
  if (error == ETIMEDOUT)
    throw Timeout{subject + "no whole reply came in time (is the unit on, and are the settings its own?)"};
  const std::string cause =
      error >= MODBUS_ENOBASE ? modbus_strerror(error) : std::generic_category().message(error);
  if (!is_exception(error)) throw BadReply{subject + "the reply is damaged or is another's (" + cause + ")"};
  const int code = error - MODBUS_ENOBASE;
  throw ExceptionReply{subject + "it refused with exception " + std::to_string(code) +
                           (code == MODBUS_EXCEPTION_NOT_DEFINED ? "" : " (" + cause + ")"),
                       request.unit, code};
}

}  // namespace penstock::modbus::detail
