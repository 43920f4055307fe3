#include <penstock/connect/detail/modbus_frames.hpp>

#include <penstock/io/io_error.hpp>

#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace penstock::modbus::detail {
namespace {

using penstock::detail::Descriptor;

std::string take_all(const Descriptor& socket) {
  std::array<char, MODBUS_RTU_MAX_ADU_LENGTH> bytes{};
  const auto count = ::read(socket.get(), bytes.data(), bytes.size());
  return {bytes.data(), count > 0 ? static_cast<std::size_t>(count) : 0};
}

}  // namespace

RtuFrames::RtuFrames() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw IoError{"cannot set up libmodbus", errno};
  theirs_ = Descriptor{ends[0]};
  ours_ = Descriptor{ends[1]};
  library_ = library_on(modbus_new_rtu("unused", 19200, 'N', 8, 1), theirs_.get(), 1);
}

RtuFrames::Result RtuFrames::run(int unit, std::string_view input, const Call& call) {
  input = input.substr(0, MODBUS_RTU_MAX_ADU_LENGTH);
  if (!input.empty() && ::write(ours_.get(), input.data(), input.size()) != std::ssize(input))
    throw IoError{"cannot pass a frame to libmodbus", errno};
  modbus_set_slave(library_.get(), unit);
  const int error = error_of(call, library_.get());
  take_all(theirs_);  // what followed the frame
  return {error, take_all(ours_)};
}

}  // namespace penstock::modbus::detail
