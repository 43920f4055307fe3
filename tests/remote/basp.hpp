#pragma once

// BASP messages made by hand, to say what no node would.

#include <penstock/remote/codec.hpp>
#include <penstock/remote/detail/frames.hpp>
#include <penstock/remote/detail/gate.hpp>

#include <cstdint>
#include <string>

namespace penstock::remote::basp {

using detail::caf_0_17_dialect;
using detail::Dialect;

inline std::string big_endian(std::uint64_t value, int bytes) {
  std::string out;
  while (bytes-- > 0) out += static_cast<char>(value >> (8 * bytes));
  return out;
}

struct Header {
  std::uint8_t operation = 2;
  std::uint8_t flags = 0;
  std::uint64_t data = std::uint64_t{1} << 60;
  std::uint64_t from = 7;
  std::uint64_t to = 0;

  [[nodiscard]] std::string announcing(std::size_t length) const {
    return big_endian(operation, 1) + big_endian(flags, 3) + big_endian(length, 4) + big_endian(data, 8) +
           big_endian(from, 8) + big_endian(to, 8);
  }
  [[nodiscard]] std::string with(const std::string& payload) const {
    return announcing(payload.size()) + payload;
  }
};

inline std::string client_handshake(const Dialect& dialect = caf_0_17_dialect) {
  return Header{.operation = 1, .data = 0, .from = 0}.with(std::string(dialect.node_id_size(), 'n'));
}

inline std::string server_handshake(std::uint64_t actor, const Dialect& dialect = caf_0_17_dialect) {
  return Header{.operation = 0, .data = dialect.version, .from = 0}.with(
      std::string(dialect.node_id_size(), 'n') + "\1\x08penstock" + big_endian(actor, 8) + '\0');
}

/// The payload of a message that holds one string.
inline std::string payload(const std::string& bytes, const Dialect& dialect = caf_0_17_dialect) {
  std::string out{dialect.one_string};
  detail::put_text(out, bytes);
  return out;
}

inline const detail::Hello hello{.frame_limit = 1 << 20, .silence_ms = 4000};

}  // namespace penstock::remote::basp
