#pragma once

#include <penstock/core/stages/byte_channel.hpp>
#include <penstock/io/detail/socket_dial.hpp>
#include <penstock/io/detail/socket_timers.hpp>
#include <penstock/io/detail/socket_transport.hpp>

#include <array>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace penstock::detail {

struct SocketOptions {
  /// Throws `std::invalid_argument` for one that is out of range.
  void check() const;

  Protocol protocol = Protocol::tcp;
  Duration connect_timeout = Duration::max();
  std::optional<Duration> idle_timeout{};
  std::optional<Duration> peer_timeout{};  ///< for TCP
  bool half_close = true;
  std::shared_ptr<const TlsSessions> tls{};
  std::string host{};  ///< that a client calls, for TLS to check
};

/// A connection's life: how it is made, when it times out, and how it ends. It has one reader and one
/// writer, which may be on two threads. It closes when both have gone, or with its last owner.
class StreamSocket : public std::enable_shared_from_this<StreamSocket> {
 public:
  /// One that a server has accepted.
  StreamSocket(std::string peer, SocketOptions options, Descriptor accepted);
  /// One that its reader and writer connect. They must belong to one stage.
  StreamSocket(std::string peer, SocketOptions options, AddressLookup lookup, TimePoint now);

  [[nodiscard]] const std::string& peer() const { return peer_; }

  // Each throws if it is asked a second time.
  std::unique_ptr<ByteReader> open_reader(Context& context);
  std::unique_ptr<ByteWriter> open_writer(Context& context);
  ByteChannel open_channel(Context& context) { return {open_reader(context), open_writer(context)}; }

  /// Has the peer see a reset, unless a writer finishes.
  void owe_reply();
  /// For a server that has another client waiting: whether this one has gone, and its handler has had its
  /// time.
  bool overstays(const Context& context);
  /// Tells the peer at once that the stream failed.
  void abandon();

 private:
  class Reader;
  class Writer;

  /// The stage that uses one direction.
  struct Side {
    enum class Phase : unsigned char { unused, open, ended };
    Phase phase = Phase::unused;
    const Run* run = nullptr;  // only to compare
    Waker waker;
  };

  /// A wait for the peer to acknowledge the first `count` bytes.
  struct Confirmation {
    std::uint64_t count = 0;
    Promise<void> arrived;
  };

  // What the reader and the writer call. These take the lock, and the functions after them need it.
  std::optional<Bytes> read(Context& context);
  bool ready_to_write(Context& context);
  std::size_t write(std::string_view bytes, Context& context);
  std::optional<Future<void>> confirm();
  bool finish(Context& context);
  void release(Direction direction);

  void claim(Direction direction, const Context& context);
  void begin(std::unique_ptr<Pollable> wire);
  bool established(Context& context);
  bool shake_hands(Context& context);
  void keep_watch(Context& context);
  void expect_answer(Context& context);
  void look_for_silence(Context& context);
  void notice_departure(const Context& context);
  void check_output(Context& context);
  [[nodiscard]] GracePeriod::Case grace_case() const;
  void throw_write_error() const;
  bool delivered(Context& context);
  void look_for_delivery_again(Context& context);
  void settle_confirmations();
  void end_confirmations();
  void reset();
  [[nodiscard]] bool abandoned() const { return writer_.phase == Side::Phase::ended && !whole_; }
  Side& side(Direction direction) { return direction == Direction::in ? reader_ : writer_; }

  const std::string peer_;
  const SocketOptions options_;
  const bool accepted_;

  std::mutex mutex_;
  Side reader_;
  Side writer_;
  std::unique_ptr<Dial> dial_;
  std::optional<Transport> transport_;  // from when it is connected until both sides have ended

  bool established_ = false;
  TimePoint connect_deadline_ = TimePoint::max();
  std::optional<TimePoint> handshake_began_;  // in real time

  std::optional<IdleTimer> idle_timer_;
  bool timed_out_ = false;
  std::optional<TimePoint> look_for_silence_at_;  // while the peer owes an answer
  GracePeriod grace_;

  bool whole_ = false;       // all that was to be sent is in the socket
  bool broken_off_ = false;  // by a shutdown
  std::vector<Confirmation> confirmations_;
  TimePoint look_for_delivery_at_ = TimePoint::min();
  Duration look_for_delivery_every_ = std::chrono::microseconds{50};
};

/// Connects anew for each run.
OpenChannel dialler(std::string peer, const SocketOptions& options, std::function<AddressLookup()> lookup);

}  // namespace penstock::detail
