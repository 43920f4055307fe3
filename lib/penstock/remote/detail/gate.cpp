#include <penstock/remote/detail/gate.hpp>

#include <penstock/remote/detail/encoding.hpp>

#include <algorithm>
#include <string>

// The layouts are those of BASP version 3, in CAF 0.17.

namespace penstock::remote::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t basp_version = 3;
constexpr std::uint64_t asynchronous_message = std::uint64_t{1} << 60;
constexpr std::size_t node_id_size = 32;  // a kind, a process and a host
constexpr std::string_view default_node_kind = "\0\0\x3E\x9A\xAB\x9B\xAC\x79"sv;  // atom("default")
constexpr std::size_t server_handshake_size = node_id_size + 2 + application_id.size() + 8 + 1;
constexpr std::string_view one_string = "\0\0\0\x08@<>+@str"sv;  // no forwarding stages, and the types
constexpr std::size_t longest_size = 5;

std::uint64_t big_endian(const std::vector<char>& bytes, std::size_t at, std::size_t length) {
  std::uint64_t value = 0;
  for (std::size_t i = at; i < at + length; ++i) value = value << 8 | static_cast<std::uint8_t>(bytes[i]);
  return value;
}

std::string_view view(const std::vector<char>& bytes) { return {bytes.data(), bytes.size()}; }

void expect(bool condition, const char* otherwise) {
  if (!condition) malformed(otherwise);
}

void write_alias(std::vector<char>& payload, std::uint32_t connection) {
  auto at = std::ranges::copy(default_node_kind, payload.begin()).out;
  for (int shift = 24; shift >= 0; shift -= 8) *at++ = static_cast<char>(connection >> shift);
  std::fill(at, payload.begin() + node_id_size, static_cast<char>(Gate::alias_host_byte));
}

}  // namespace

bool Gate::reads_in_place() const { return part_->size() - have_ >= inbox_.size(); }

std::span<char> Gate::room() { return reads_in_place() ? std::span{*part_}.subspan(have_) : inbox_; }

void Gate::filled(std::size_t length) {
  if (reads_in_place()) return advance(length);
  for (std::size_t at = 0; at < length;) {
    const std::size_t step = std::min(length - at, part_->size() - have_);
    std::copy_n(inbox_.data() + at, step, part_->data() + have_);
    at += step;
    advance(step);
  }
}

void Gate::advance(std::size_t length) {
  have_ += length;
  if (have_ < part_->size()) return;
  have_ = 0;
  if (part_ == &header_) {
    payload_.resize(check_header());
    part_ = &payload_;
    return;
  }
  if (check_payload()) {
    admit_(header_);
    admit_(payload_);
  }
  part_ = &header_;
}

std::size_t Gate::check_header() {
  const std::uint64_t operation = big_endian(header_, 0, 1);
  const std::uint64_t flags = big_endian(header_, 1, 3);
  const std::size_t length = big_endian(header_, 4, 4);
  const std::uint64_t data = big_endian(header_, 8, 8);
  const std::uint64_t from = big_endian(header_, 16, 8);
  const std::uint64_t to = big_endian(header_, 24, 8);

  if (handshakes_ == 0 || operation == client_handshake) {
    // A client greets twice: when it connects, and when it has chosen this connection.
    const bool fits = rules_.serving ? operation == client_handshake && length == node_id_size && data == 0
                                     : operation == server_handshake && length == server_handshake_size &&
                                           data == basp_version;
    expect(fits && from == 0 && to == 0 && handshakes_ < 2 && (handshakes_ > 0 || flags == 0),
           "it does not greet as a Penstock node does (has only one side TLS?)");
  } else if (operation == monitor) {
    expect(length == 2 * node_id_size, "a monitor message has the wrong length");
  } else {
    expect(operation == direct && flags == 0 && data == asynchronous_message && to == rules_.own_actor &&
               from != 0 && (peer_actor_ == 0 || from == peer_actor_),
           "it sent a message for something that is not offered");
    peer_actor_ = from;
    if (length > rules_.frame_limit + one_string.size() + longest_size) {
      malformed("it sent a frame of " + std::to_string(length) + " bytes, and the limit is " +
                std::to_string(rules_.frame_limit));
    }
    expect(length > one_string.size(), "it sent a message that is not a frame");
  }
  return length;
}

bool Gate::check_payload() {
  switch (header_[0]) {
    case direct:
      check_string();
      return true;
    case monitor:
      return false;  // the one actor outlives its connections, so there is never anything to report
    case server_handshake: {
      std::string applications = "\1";
      put_text(applications, application_id);
      peer_actor_ = big_endian(payload_, node_id_size + applications.size(), 8);
      expect(view(payload_).substr(node_id_size).starts_with(applications) && peer_actor_ != 0 &&
                 payload_.back() == 0,
             "it is a CAF node, but not one of Penstock");
      break;
    }
    default:
      break;
  }
  write_alias(payload_, rules_.connection);
  return ++handshakes_ == 1;
}

void Gate::check_string() const {
  for (std::size_t digits = 1; digits <= longest_size; ++digits) {
    if (payload_.size() < one_string.size() + digits) break;
    std::string start{one_string};
    put_size(start, payload_.size() - one_string.size() - digits);
    if (start.size() == one_string.size() + digits && view(payload_).starts_with(start)) return;
  }
  malformed("it sent a message that is not a frame");
}

}  // namespace penstock::remote::detail
