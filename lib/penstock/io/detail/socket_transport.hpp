#pragma once

#include <penstock/core/bytes.hpp>
#include <penstock/core/fifo.hpp>
#include <penstock/io/detail/pollable.hpp>
#include <penstock/io/detail/socket_calls.hpp>
#include <penstock/io/detail/tls_session.hpp>
#include <penstock/io/io_error.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace penstock::detail {

enum class Protocol : unsigned char { tcp, unix_stream };

/// Moves bytes over a connected socket, through TLS if it has a session. When the connection is lost it
/// keeps what had been received, and why each direction failed. Only `read` throws that.
/// A call that cannot go on has the stage woken when it can. It is for one thread at a time.
class Transport {
 public:
  Transport(std::unique_ptr<Pollable> wire, Protocol protocol, std::string peer,
            std::unique_ptr<TlsSession> tls);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport();

  [[nodiscard]] Pollable& wire() const { return *wire_; }

  /// Whether the handshake of TLS is over, which it also is when it has failed.
  bool shake_hands(Context& context);

  /// As `ByteReader::read`.
  std::optional<Bytes> read(Context& context);
  /// How many of `bytes` it took.
  std::size_t write(std::string_view bytes, Context& context);
  /// Whether all that it took is in the socket.
  bool flush(Context& context);
  /// The same, without trying.
  [[nodiscard]] bool is_flushed() const { return unsent_.empty() && !write_error_; }
  /// Whether the peer has been told that nothing follows.
  bool shut(Context& context);
  /// Whether the peer has acknowledged all that it took.
  [[nodiscard]] bool delivered();
  /// How many bytes have gone into the socket.
  [[nodiscard]] std::uint64_t sent() const { return sent_; }
  /// Whether the peer's system is known to have the first `count` of them.
  [[nodiscard]] bool has_arrived(std::uint64_t count) const;

  /// Takes what has arrived out of the socket, and learns how the input ended if it has.
  void take_in_rest();
  /// Fails each direction that has not yet ended, after what has arrived, and resets the connection.
  void abort(const IoError& error);
  /// Has the peer see an error, if the protocol can. What is still in the socket is lost.
  void reset();

  /// Whether a byte has passed since this was last asked, on the wire or to or from a stage.
  bool moved();
  [[nodiscard]] bool input_ended() const { return input_ended_; }
  [[nodiscard]] const std::optional<IoError>& read_error() const { return read_error_; }
  [[nodiscard]] const std::optional<IoError>& write_error() const { return write_error_; }
  [[nodiscard]] IoError failure(Direction direction, int cause) const;

 private:
  bool receive_or_await(Context& context);
  std::size_t receive();
  void decrypt(std::string_view records);
  void end_input();
  void fail_tls(const std::string& cause);
  std::size_t send(std::string_view bytes, Context& context);
  void send_last_words();
  bool can_encrypt(Context& context);
  [[nodiscard]] bool closed() const;

  std::unique_ptr<Pollable> wire_;
  Protocol protocol_;
  std::string peer_;
  std::unique_ptr<TlsSession> tls_;

  Fifo<Bytes> received_;  // more than one chunk only once the socket has been emptied
  bool input_ended_ = false;
  std::optional<IoError> read_error_;
  int lost_by_ = 0;  // the kernel tells only the first call; to a later read it looks like the peer's end

  std::uint64_t sent_ = 0;
  std::string unsent_;      // records of TLS
  std::size_t ending_ = 0;  // bytes sent after the last of the stream's own
  bool was_reset_ = false;
  std::optional<IoError> write_error_;

  bool moved_ = true;
  SocketQueues queues_;
};

}  // namespace penstock::detail
