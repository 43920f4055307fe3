#include <penstock/remote/detail/gate.hpp>

#include <penstock/remote/codec.hpp>

#include <algorithm>
#include <string>

namespace penstock::remote::detail {
namespace {

enum Operation : std::uint8_t { server_handshake = 0, client_handshake = 1, direct = 2, monitor = 4 };

constexpr std::uint64_t asynchronous_message = std::uint64_t{1} << 60;
constexpr const char* not_a_greeting = "it does not greet as a Penstock node does (has only one side TLS?)";
constexpr const char* not_a_frame = "it sent a message that is not a frame";

std::uint64_t big_endian(std::span<const char> bytes, std::size_t at, std::size_t length) {
  std::uint64_t value = 0;
  for (std::size_t i = at; i < at + length; ++i) value = value << 8 | static_cast<std::uint8_t>(bytes[i]);
  return value;
}

void put_big_endian(std::string& out, std::uint64_t value, int length) {
  while (length-- > 0) out += static_cast<char>(value >> (8 * length));
}

std::string_view view(std::span<const char> bytes) { return {bytes.data(), bytes.size()}; }

void expect(bool condition, const char* otherwise) {
  if (!condition) malformed(otherwise);
}

/// The length of the payload that holds a frame of `size` bytes.
std::size_t payload_length(const Dialect& dialect, std::size_t size) {
  std::string digits;
  put_size(digits, size);
  return dialect.one_string.size() + digits.size() + size;
}

}  // namespace

std::string before_frame(const Dialect& dialect, std::uint64_t from, std::uint64_t to, std::size_t size) {
  std::string out{static_cast<char>(direct), 0, 0, 0};
  put_big_endian(out, payload_length(dialect, size), 4);
  for (const std::uint64_t number : {asynchronous_message, from, to}) put_big_endian(out, number, 8);
  out += dialect.one_string;
  put_size(out, size);
  return out;
}

bool is_frame(std::string_view header) { return header.front() == direct; }

std::size_t count_frames(std::string_view messages) {
  std::size_t frames = 0;
  for (std::size_t at = 0; at < messages.size(); at += header_size + big_endian(messages, at + 4, 4)) {
    if (is_frame(messages.substr(at))) ++frames;
  }
  return frames;
}

std::span<char> Gate::room() {
  if (awaited_ != Part::long_payload) return inbox_;
  return {part_.data() + have_, part_.size() - have_ + header_size};
}

void Gate::filled(std::size_t length) {
  if (awaited_ == Part::long_payload) {
    const std::size_t own = std::min(length, part_.size() - have_);
    length -= own;
    std::copy_n(part_.data() + part_.size(), length, inbox_.data());
    advance(own);
  }
  for (std::size_t at = 0; at < length;) {
    const std::size_t step = std::min(length - at, part_.size() - have_);
    std::copy_n(inbox_.data() + at, step, part_.data() + have_);
    at += step;
    advance(step);
  }
}

void Gate::advance(std::size_t length) {
  have_ += length;
  if (have_ < part_.size()) return;
  have_ = 0;
  if (awaited_ == Part::header) return expect_payload(check_header());
  if (awaited_ == Part::long_payload) {
    const std::size_t start = check_string();
    admit_long_(std::exchange(long_payload_, {}).slice(start, part_.size() - start));
  } else if (check_payload()) {
    admit_(header_);
    admit_(short_payload_);
  }
  expect_header();
}

void Gate::expect_header() {
  awaited_ = Part::header;
  header_.resize(header_size);
  part_ = header_;
}

// Only a frame can be long: `check_header` has seen to that.
void Gate::expect_payload(std::size_t size) {
  awaited_ = size < long_bytes ? Part::short_payload : Part::long_payload;
  if (awaited_ == Part::short_payload) {
    short_payload_.resize(size);
    part_ = short_payload_;
  } else {
    BlockPool::Block block = pool_.take(size + header_size);
    long_payload_ = std::move(block.bytes);
    part_ = block.room.first(size);
  }
}

std::size_t Gate::check_header() {
  const std::uint64_t operation = big_endian(header_, 0, 1);
  const std::uint64_t flags = big_endian(header_, 1, 3);
  const std::size_t length = big_endian(header_, 4, 4);
  const std::uint64_t data = big_endian(header_, 8, 8);
  const std::uint64_t from = big_endian(header_, 16, 8);
  const std::uint64_t to = big_endian(header_, 24, 8);

  if (handshakes_ == 0 || operation == client_handshake) {
    check_greeting(operation, length, data);
    // A client of CAF 0.17 greets twice: when it connects, and when it has chosen this connection.
    expect(from == 0 && to == 0 && handshakes_ < 2 && (handshakes_ > 0 || flags == 0), not_a_greeting);
  } else if (operation == monitor) {
    expect(length == 2 * rules_.dialect.node_id_size(), "a monitor message has the wrong length");
  } else {
    expect(operation == direct && flags == 0 && data == asynchronous_message && to == rules_.own_actor &&
               from != 0 && (peer_actor_ == 0 || from == peer_actor_),
           "it sent a message for something that is not offered");
    peer_actor_ = from;
    if (length > payload_length(rules_.dialect, rules_.frame_limit)) {
      malformed("it sent a frame that is too long: its message has " + std::to_string(length) +
                " bytes, and the limit is " + std::to_string(rules_.frame_limit));
    }
    expect(length > rules_.dialect.one_string.size(), not_a_frame);
  }
  return length;
}

void Gate::check_greeting(std::uint64_t operation, std::size_t length, std::uint64_t data) const {
  const auto fits = [&](const Dialect& dialect) {
    if (rules_.serving) return operation == client_handshake && length == dialect.node_id_size() && data == 0;
    // After the ID come a list of one application, an actor, and an empty list of its types.
    return operation == server_handshake && data == dialect.version &&
           length == dialect.node_id_size() + 2 + application_id.size() + 8 + 1;
  };
  if (fits(rules_.dialect)) return;
  malformed(fits(caf_0_17_dialect) || fits(caf_1_dialect)
                ? "it is built with another version of CAF, and 0.17 and 1.x cannot talk to each other"
                : not_a_greeting);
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
      const std::size_t start = rules_.dialect.node_id_size();
      peer_actor_ = big_endian(part_, start + applications.size(), 8);
      expect(view(part_).substr(start).starts_with(applications) && peer_actor_ != 0 && part_.back() == 0,
             "it is a CAF node, but not one of Penstock");
      break;
    }
    default:
      break;
  }
  write_alias();
  return ++handshakes_ == 1;
}

// Returns where the string starts in the payload.
std::size_t Gate::check_string() const {
  const std::string_view start = rules_.dialect.one_string;
  expect(view(part_).starts_with(start), not_a_frame);
  const std::string_view rest = view(part_).substr(start.size());
  constexpr std::size_t most_digits = 5;
  for (std::size_t digits = 1; digits <= std::min(most_digits, rest.size()); ++digits) {
    std::string size;
    put_size(size, rest.size() - digits);
    if (rest.substr(0, digits) == size) return start.size() + digits;
  }
  malformed(not_a_frame);
}

void Gate::write_alias() {
  std::string alias{rules_.dialect.node_kind};
  put_big_endian(alias, rules_.connection, 4);
  alias.resize(rules_.dialect.node_id_size(), static_cast<char>(alias_host_byte));
  std::ranges::copy(alias, part_.data());
}

}  // namespace penstock::remote::detail
