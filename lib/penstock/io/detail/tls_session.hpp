#pragma once

// TLS as a socket sees it: bytes in and bytes out. Only penstock::tls implements this, so that other
// programs need no OpenSSL.

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace penstock::detail {

/// One end of one connection. Each call adds the records that are to be sent to `outgoing`.
class TlsSession {
 public:
  static constexpr std::size_t largest_record = 16384;  ///< in plain bytes

  struct Decrypted {
    std::size_t length = 0;
    bool closed = false;    ///< the peer's close_notify follows those bytes
    std::string failure{};  ///< why nothing can follow them
  };

  virtual ~TlsSession() = default;

  /// Takes all of `incoming`, which carries the handshake on too. `room` must be longer by `largest_record`.
  virtual Decrypted decrypt(std::string_view incoming, std::span<char> room, std::string& outgoing) = 0;
  virtual void encrypt(std::string_view bytes, std::string& outgoing) = 0;
  /// Makes the close_notify, by which the peer knows that it has had everything.
  virtual void close(std::string& outgoing) = 0;

  /// Whether the handshake has succeeded.
  [[nodiscard]] virtual bool established() const = 0;
  /// False also after the handshake, while a session ticket has come only in part.
  [[nodiscard]] virtual bool can_encrypt() const = 0;
  [[nodiscard]] virtual bool requires_close_notify() const = 0;
};

/// The settings of a client or of a server. Any thread may call.
class TlsSessions {
 public:
  virtual ~TlsSessions() = default;
  /// `host` is the one that a client has called.
  [[nodiscard]] virtual std::unique_ptr<TlsSession> start(const std::string& host) const = 0;
};

}  // namespace penstock::detail
