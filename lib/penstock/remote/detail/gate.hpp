#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace penstock::remote::detail {

inline constexpr std::string_view application_id = "penstock";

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
  };
  /// Is given a header, and then its payload. It may swap their storage.
  using Admit = std::function<void(std::vector<char>&)>;

  /// The host part of every replaced node ID is this byte, 20 times; the process part is the connection.
  static constexpr std::uint8_t alias_host_byte = 0xFF;

  Gate(const Rules& rules, Admit admit) : rules_(rules), admit_(std::move(admit)) {}

  /// Where the next bytes are to be read to.
  std::span<char> room();
  /// Takes that many bytes from the room. Throws `Malformed` at the first thing not to be admitted.
  void filled(std::size_t length);

 private:
  enum Operation : std::uint8_t { server_handshake = 0, client_handshake = 1, direct = 2, monitor = 4 };

  [[nodiscard]] bool reads_in_place() const;
  void advance(std::size_t length);
  std::size_t check_header();
  bool check_payload();
  void check_string() const;

  Rules rules_;
  Admit admit_;
  std::vector<char> inbox_ = std::vector<char>(16 << 10);
  std::vector<char> header_ = std::vector<char>(32);
  std::vector<char> payload_;
  std::vector<char>* part_ = &header_;
  std::size_t have_ = 0;  // of the part
  int handshakes_ = 0;
  std::uint64_t peer_actor_ = 0;
};

}  // namespace penstock::remote::detail
