#pragma once

// TLS 1.2 and 1.3 for `tcp::connect`, `tcp::bind` and `tcp::serve`. A program that calls `tls::client`
// or `tls::server` links penstock::tls, and with it OpenSSL.

#include <memory>
#include <string>
#include <vector>

namespace penstock::detail {
class TlsSessions;
}

namespace penstock::tls {

/// The files are in PEM.
struct ClientOptions {
  std::string authority{};    ///< the only ones to trust; if not given, those that the system trusts
  std::string certificate{};  ///< with its intermediates, for a server that asks for one
  /// The private key of `certificate`.
  std::string key{};
  std::string
      server_name{};  ///< that the server's certificate must have; if not given, the host that is called
  /// Whether it is an error if the server closes without a close_notify. Turn that off only if the
  /// protocol itself shows where the data ends.
  bool require_close_notify = true;
  bool insecure = false;  ///< accepts any certificate, so that anybody on the way can pose as the server
};

/// The files are in PEM.
struct ServerOptions {
  std::string certificate{};  ///< with its intermediates
  /// The private key of `certificate`.
  std::string key{};
  std::string authority{};  ///< if given, each client must show a certificate that it has signed
  /// If given, a client's certificate must also have one of these DNS names, in full.
  std::vector<std::string> clients{};
  bool require_close_notify = true;  ///< as for a client
};

/// What `tls::client` makes. Any number of connections may share one.
struct Client {
  explicit Client(std::shared_ptr<const detail::TlsSessions> made) : sessions(std::move(made)) {}
  std::shared_ptr<const detail::TlsSessions> sessions;
};

/// What `tls::server` makes.
struct Server {
  explicit Server(std::shared_ptr<const detail::TlsSessions> made) : sessions(std::move(made)) {}
  std::shared_ptr<const detail::TlsSessions> sessions;
};

/// For the option `tls` of `tcp::connect`. It reads the files now, and throws an `Error` if it cannot use
/// one.
Client client(const ClientOptions& options = {});

/// For the option `tls` of `tcp::serve` and `tcp::bind`. It reads the files now, and throws an `Error` if it
/// cannot use one.
Server server(const ServerOptions& options);

}  // namespace penstock::tls
