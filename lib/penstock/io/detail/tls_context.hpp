#pragma once

// Certificates and whom to trust, for TCP streams and for nodes alike.

#include <memory>
#include <string>
#include <vector>

struct ssl_ctx_st;
struct ssl_st;

namespace penstock::detail {

struct FreeOpenSsl {
  void operator()(ssl_ctx_st* context) const;
  void operator()(ssl_st* session) const;
};
using Ssl = std::unique_ptr<ssl_st, FreeOpenSsl>;

/// It is set up once, and then any thread may start sessions. A session outlives it, so it can be replaced
/// while connections are open. What cannot be used is refused with an `Error` or `std::invalid_argument`.
class TlsContext {
 public:
  enum class Oldest { tls_1_2, tls_1_3 };
  explicit TlsContext(Oldest version);

  void use_certificate(const std::string& certificate, const std::string& key);
  // Until one of these two is called, the peer is not verified.
  /// Each certificate in the file is trusted, whether it is a root or an intermediate.
  void trust(const std::string& authority);
  void trust_as_system_does();
  /// A client's certificate must have one of these DNS names, unless there are none.
  void admit_only(std::vector<std::string> clients);

  /// A session that checks that the server's certificate is for `host`, a name or an address.
  [[nodiscard]] Ssl calling(const std::string& host) const;
  [[nodiscard]] Ssl answering() const;
  /// Why the peer of a session that another context began would be refused by this one; empty if it would
  /// not. A certificate that has expired since the handshake still counts.
  [[nodiscard]] std::string refusal_of(const ssl_st* session) const;

 private:
  [[nodiscard]] Ssl new_session() const;

  std::unique_ptr<ssl_ctx_st, FreeOpenSsl> context_;
  std::vector<std::string> clients_;
};

/// Why the peer's certificate was refused; empty if it was not.
std::string certificate_refusal(const ssl_st* session);
/// The first of the errors that OpenSSL has noted for this thread. It forgets them all.
std::string take_openssl_error();

}  // namespace penstock::detail
