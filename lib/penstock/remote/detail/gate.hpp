#pragma once

#include <penstock/remote/detail/block_pool.hpp>
#include <penstock/remote/detail/frames.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace penstock::remote::detail {

inline constexpr std::string_view application_id = "penstock";
inline constexpr std::size_t header_size = 32;

/// How a version of CAF lays out BASP.
struct Dialect {
  std::uint64_t version;
  std::string_view node_kind;   ///< starts a node ID, before its process and its host
  std::string_view one_string;  ///< starts a message that holds just a string, before its size

  [[nodiscard]] constexpr std::size_t node_id_size() const { return node_kind.size() + 4 + 20; }
};
// The atom "default"; no stages to forward to, and the names of the types.
inline constexpr Dialect caf_0_17_dialect{3, {"\0\0\x3E\x9A\xAB\x9B\xAC\x79", 8}, {"\0\0\0\x08@<>+@str", 12}};
// The index in a variant; a list of one type ID.
inline constexpr Dialect caf_1_dialect{8, "\1", {"\1\0\x0C", 3}};

/// What BASP writes before a frame of `size` bytes that goes from one actor to another.
std::string before_frame(const Dialect& dialect, std::uint64_t from, std::uint64_t to, std::size_t size);
/// Whether the message that starts with `header` is a frame.
bool is_frame(std::string_view header);
/// How many of the whole messages that BASP has written are frames.
std::size_t count_frames(std::string_view messages);

/// Stands between a socket and BASP, which trusts whatever it is given. It cuts the bytes into BASP
/// messages, and admits only a handshake and then strings for the node's one actor.
///
/// It also replaces the node ID that the peer claims with one made of the connection's number. So no
/// peer can take over the route of another, and a restarted one is never taken for its predecessor.
class Gate {
 public:
  struct Rules {
    bool serving = false;
    std::uint32_t connection = 0;
    std::uint64_t own_actor = 0;
    std::size_t frame_limit = 0;
    Dialect dialect = caf_0_17_dialect;
  };
  /// Is given a header, and then its payload. It may swap their storage.
  using Admit = std::function<void(std::vector<char>&)>;
  /// Is given the frame in a long message, in place of those two.
  using AdmitLong = std::function<void(Bytes)>;

  /// The host part of every replaced node ID is this byte, 20 times; the process part is the connection.
  static constexpr std::uint8_t alias_host_byte = 0xFF;

  Gate(const Rules& rules, Admit admit, AdmitLong admit_long)
      : rules_(rules), admit_(std::move(admit)), admit_long_(std::move(admit_long)) {}

  /// Where the next bytes are to be read to.
  std::span<char> room();
  /// Takes that many bytes from the room. Throws `Malformed` at the first thing not to be admitted.
  void filled(std::size_t length);

 private:
  enum class Part : unsigned char { header, short_payload, long_payload };

  void advance(std::size_t length);
  void expect_header();
  void expect_payload(std::size_t size);
  std::size_t check_header();
  void check_greeting(std::uint64_t operation, std::size_t length, std::uint64_t data) const;
  bool check_payload();
  std::size_t check_string() const;
  void write_alias();

  Rules rules_;
  Admit admit_;
  AdmitLong admit_long_;
  // Short messages are read many at a time into the inbox. A long payload is read where it stays, with
  // the next header behind it.
  std::vector<char> inbox_ = std::vector<char>(long_bytes);
  std::vector<char> header_ = std::vector<char>(header_size);
  std::vector<char> short_payload_;
  BlockPool pool_;
  Bytes long_payload_;
  Part awaited_ = Part::header;
  std::span<char> part_ = header_;  // where that goes
  std::size_t have_ = 0;
  int handshakes_ = 0;
  std::uint64_t peer_actor_ = 0;
};

}  // namespace penstock::remote::detail
