#pragma once

// What two nodes say to each other. A frame is the string in one CAF message: a body, then a trailer
// of the stream's number, a count and the kind. The trailer is last so that a batch need not move.

#include <penstock/core/bytes.hpp>
#include <penstock/core/clock.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>

namespace penstock::remote::detail {

inline constexpr std::uint32_t protocol_version = 4;
inline constexpr std::size_t trailer_size = 13;
inline constexpr std::size_t least_frame_limit = 128 << 10;
/// From this size on, bytes are shared rather than copied.
inline constexpr std::size_t long_bytes = 16 << 10;
inline constexpr std::size_t longest_message = 4096;
inline constexpr Duration least_deadline = std::chrono::milliseconds{10};

using StreamId = std::uint64_t;

/// The first frame each way. With another version, the rest is not read.
struct Hello {
  std::uint32_t version = protocol_version;
  std::uint32_t frame_limit = 0;
  std::uint32_t silence_ms = 0;
};

struct Ping {};

/// The clock of an offered stage. With any but its own, it is a shard, and its elements are timed.
enum class Pace : std::uint8_t {
  its_own,
  live,        ///< its node's clock, but its results say which element they are for
  event_time,  ///< the client's
};

/// A client starts a stream.
struct Open {
  std::string name;
  std::string signature;
  std::string arguments{};
  std::uint32_t window = 0;  ///< if not 0, the most elements that the server is to ask for ahead
  // For a direct link, which routes.hpp explains.
  bool gives_ticket = false;  ///< another node may ask for its output
  bool takes_ticket = false;  ///< its input is to be asked of another node
  std::string ticket{};       ///< if not empty, it starts nothing, but asks for the output that has this code
  Pace pace = Pace::its_own;
  bool wants_report = false;
  // For a run with checkpoints, which saves.hpp explains.
  bool is_saved = false;
  bool restores = false;  ///< its state follows, in pieces
};

struct Data {
  Bytes elements;
  std::uint32_t count = 0;
};

/// Allows more elements. One may be sent as long as any bytes are allowed.
struct Credit {
  std::uint32_t elements = 0;
  std::uint32_t bytes = 0;
};

enum class Status : std::uint8_t {
  fine,
  failed,
  refused,
  aborted,  ///< the node is shutting down
  echoed,   ///< failed with the failure that the other side had sent
  cannot_save,
  save_does_not_fit,
};

/// No more elements will be sent.
struct End {
  Status status = Status::fine;
  std::string message{};
};

/// No more elements are wanted. From a client, it also ends what the client sends.
struct Stop {
  End cause{};
  bool owes_receipts = false;  ///< a client stays until it has sent its last `Safe`
};

/// Where the output of a stream can be had, once. A server gives the code, and its client adds the address
/// and passes it to the server of the next stage.
struct Ticket {
  std::string code;
  std::string address{};
};

/// A server could not use its ticket, and asks its client for the elements.
struct Detour {
  std::string cause;
};

/// What a server has found in the flow that it has built. It comes before the first result.
struct Report {
  std::string stage_with_state;  ///< empty if none keeps any
};

/// Asks to be told what is safe; see receipts.hpp.
struct Watch {};

/// So many elements are safe. In a run with checkpoints, it counts snapshots.
struct Safe {
  std::uint64_t count = 0;
  bool is_last = false;
  std::string loss{};  ///< for the last: if more than those have been read, why they are not safe
};

/// A client asks for a snapshot, behind all that it has sent.
struct SaveRequest {
  bool takes_more = false;  ///< it goes on reading results, so none need lie in the snapshot
};

/// A part of a snapshot, or of the state that a server is to begin from.
struct Piece {
  Bytes bytes;
  bool is_last = false;
};

struct Frame {
  StreamId stream = 0;
  std::variant<Hello, Ping, Open, Data, Credit, End, Stop, Ticket, Detour, Report, Watch, Safe, SaveRequest,
               Piece>
      body;
};

/// The bytes of a frame, in three parts so that a long middle is never copied on its way to the socket.
struct Parcel {
  std::string start;
  Bytes middle{};
  std::string end{};

  [[nodiscard]] std::size_t size() const { return start.size() + middle.size() + end.size(); }
  [[nodiscard]] std::string joined() && { return std::move(start.append(middle).append(end)); }
};

std::string encode_frame(const Frame& frame);
/// A `Data` frame that takes over the bytes of its elements, which are `start` and then `rest`.
Parcel encode_data(StreamId stream, std::string start, Bytes rest, std::uint32_t count);
/// Throws `Malformed`.
Frame decode_frame(Bytes body);

}  // namespace penstock::remote::detail
