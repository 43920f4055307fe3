#include <penstock/io/unix_socket.hpp>

#include <penstock/io/detail/socket_listener.hpp>
#include <penstock/io/detail/socket_server.hpp>

#include <sys/stat.h>

#include <cerrno>

namespace penstock::detail {
namespace {

/// Removes the file that a server has made, unless another has taken its name since.
class SocketFile {
 public:
  explicit SocketFile(const std::string& path) : path_(std::filesystem::absolute(path)) {
    ::lstat(path_.c_str(), &made_);
  }
  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;
  ~SocketFile() {
    struct stat found {};
    if (::lstat(path_.c_str(), &found) != 0) return;
    if (found.st_dev == made_.st_dev && found.st_ino == made_.st_ino) ::unlink(path_.c_str());
  }

 private:
  std::filesystem::path path_;
  struct stat made_ {};
};

class UnixPort {
 public:
  using Connection = unix_socket::Connection;

  UnixPort(const std::string& path, const unix_socket::ServerOptions& options)
      : path_(path),
        address_(SocketAddress::of_path(path)),
        permissions_(options.permissions),
        options_{.protocol = Protocol::unix_stream, .idle_timeout = options.idle_timeout} {
    options_.check();
  }

  std::unique_ptr<Acceptor> open() {
    const bool has_file = !path_.starts_with('@');
    if (has_file && is_left_over()) ::unlink(path_.c_str());
    Descriptor socket = address_.open_socket();
    if (!socket || !address_.bind(socket.get())) fail(errno);
    if (has_file) {
      file_ = std::make_shared<SocketFile>(path_);
      // Nobody can connect before it listens.
      if (::chmod(path_.c_str(), static_cast<mode_t>(permissions_)) != 0) fail(errno);
    }
    return std::make_unique<Acceptor>(std::move(socket), path_);
  }

  [[nodiscard]] std::string address() const { return path_; }

  [[nodiscard]] Connection greet(Accepted client) const {
    ucred peer{0, static_cast<uid_t>(-1), static_cast<gid_t>(-1)};
    socklen_t size = sizeof peer;
    ::getsockopt(client.socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
    const std::string name = "process " + std::to_string(peer.pid) + " at " + path_;
    return {std::make_shared<StreamSocket>(name, options_, std::move(client.socket)),
            {peer.pid, peer.uid, peer.gid}};
  }

 private:
  /// Whether the path is that of a server that has died. A live one is not disturbed, since the system
  /// turns away a datagram socket for its type.
  [[nodiscard]] bool is_left_over() const {
    struct stat found {};
    if (::lstat(path_.c_str(), &found) != 0 || !S_ISSOCK(found.st_mode)) return false;
    const Descriptor probe = address_.open_socket(SOCK_DGRAM);
    return ::connect(probe.get(), address_.get(), address_.length) != 0 && errno == ECONNREFUSED;
  }

  [[noreturn]] void fail(int cause) const { throw IoError{"cannot listen on " + path_, cause}; }

  std::string path_;
  SocketAddress address_;
  std::filesystem::perms permissions_;
  SocketOptions options_;
  std::shared_ptr<SocketFile> file_;
};

}  // namespace

OpenChannel unix_dialler(const std::string& path, const unix_socket::ConnectOptions& options) {
  const SocketOptions settings{.protocol = Protocol::unix_stream,
                               .connect_timeout = options.connect_timeout.value_or(Duration::max()),
                               .idle_timeout = options.idle_timeout,
                               .half_close = options.half_close};
  return dialler(path, settings, [address = SocketAddress::of_path(path)] { return AddressLookup{address}; });
}

}  // namespace penstock::detail

namespace penstock::unix_socket {

Source<Connection, Future<std::string>> bind(const std::string& path, const ServerOptions& options,
                                             Where where) {
  return source::make<detail::Listen<detail::UnixPort>>({"unix_socket::bind", where},
                                                        detail::UnixPort{path, options});
}

Runnable<std::tuple<Future<std::string>, Future<void>>> serve(Flow<Bytes, Bytes> handler,
                                                              const std::string& path,
                                                              const ServerOptions& options, Where where) {
  return bind(path, options, where) | detail::serving<Credentials>("unix_socket::serve", std::move(handler),
                                                                   options.max_connections, where);
}

}  // namespace penstock::unix_socket
