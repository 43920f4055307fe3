#include <penstock/io/connection.hpp>

#include <penstock/io/detail/socket.hpp>

namespace penstock::detail {

OpenReader reader_of(std::shared_ptr<StreamSocket> socket) {
  return std::bind_front(&StreamSocket::open_reader, std::move(socket));
}

OpenWriter writer_of(std::shared_ptr<StreamSocket> socket) {
  return std::bind_front(&StreamSocket::open_writer, std::move(socket));
}

OpenChannel channel_of(std::shared_ptr<StreamSocket> socket) {
  return std::bind_front(&StreamSocket::open_channel, std::move(socket));
}

}  // namespace penstock::detail
