// Fuzzes all that reads a peer's bytes, which is the gate, the frames and the elements, and the rules
// of a placement with their addresses. The first byte chooses where the rest goes in.
#include <penstock/remote/codec.hpp>
#include <penstock/remote/detail/frames.hpp>
#include <penstock/remote/detail/gate.hpp>
#include <penstock/remote/detail/timed_coder.hpp>
#include <penstock/remote/errors.hpp>
#include <penstock/remote/placement.hpp>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "remote/basp.hpp"

namespace {

using namespace penstock;
using namespace penstock::remote;
using namespace penstock::remote::detail;

constexpr std::uint64_t own_actor = 5;

struct Sample {
  bool flag;
  std::vector<std::uint16_t> packed;
  std::vector<std::vector<std::optional<std::array<std::uint64_t, 64>>>> sparse;
  std::map<std::string, std::variant<std::monostate, Bytes, std::pair<double, std::vector<bool>>>> index;
};

void decode_elements(const Bytes& bytes, std::uint32_t count) {
  Reader in{bytes};
  for (; count > 0; --count) {
    in.begin_element();
    const std::string again = encode(read<Sample>(in));
    Reader check{Bytes{again}};
    if (encode(read<Sample>(check)) != again) std::abort();
  }
  in.expect_end();
}

/// As many of a shard's elements as there are.
void decode_timed(const Bytes& bytes) {
  Reader in{bytes};
  TimedCoder reading;
  TimedCoder writing;
  TimedCoder checking;
  while (!in.rest().empty()) {
    const TimedElement timed = reading.read(in, {});
    std::string again;
    writing.write(again, timed, {});
    Reader check = Reader::of_view(again);
    const TimedElement same = checking.read(check, {});
    if (same.moment != timed.moment || same.ahead != timed.ahead || !check.rest().empty()) std::abort();
    if (timed.value && (!same.value || same.value->view() != timed.value->view())) std::abort();
  }
}

void decode(std::string bytes) {
  const Frame frame = decode_frame(Bytes{std::move(bytes)});
  const std::string again = encode_frame(frame);
  if (encode_frame(decode_frame(Bytes{again})) != again) std::abort();
  if (const Data* data = std::get_if<Data>(&frame.body)) decode_elements(data->elements, data->count);
}

/// The parts that a gate admits when it reads up to `piece` bytes at a time, and then why it refused, if it
/// did.
std::vector<std::string> admitted(const Gate::Rules& rules, std::string_view bytes, std::size_t piece) {
  std::vector<std::string> parts;
  Gate gate{rules, [&](std::vector<char>& part) { parts.emplace_back(part.begin(), part.end()); },
            [&](const Bytes& frame) {
              parts.push_back(basp::Header{}.announcing(0));
              parts.push_back(basp::payload(std::string{frame}, rules.dialect));
            }};
  try {
    while (!bytes.empty()) {
      const std::span<char> room = gate.room();
      const std::size_t length = bytes.copy(room.data(), std::min(room.size(), piece));
      bytes.remove_prefix(length);
      gate.filled(length);
    }
  } catch (const Malformed& refusal) {
    parts.emplace_back(refusal.what());
  }
  return parts;
}

/// The string in a message's payload. CAF must be given no more or less than one.
std::string frame_in(std::string_view payload, const Dialect& dialect) try {
  if (!payload.starts_with(dialect.one_string)) std::abort();
  Reader in{Bytes::copy_of(payload.substr(dialect.one_string.size()))};
  std::string frame{in.text()};
  in.expect_end();
  return frame;
} catch (const Malformed&) {
  std::abort();
}

void pass_gate(const Gate::Rules& rules, std::string_view bytes, std::size_t piece) {
  constexpr char direct_message = 2;
  const std::vector<std::string> parts = admitted(rules, bytes, piece);
  if (parts != admitted(rules, bytes, bytes.size())) std::abort();
  for (std::size_t header = 0; header + 1 < parts.size(); header += 2) {
    if (parts[header].at(0) == direct_message) decode(frame_in(parts[header + 1], rules.dialect));
  }
}

std::string message(const std::string& payload) { return basp::Header{.to = own_actor}.with(payload); }

void place(std::string_view rule) {
  Placement placement;
  try {
    placement.add(rule);
  } catch (const std::invalid_argument&) {
    return;
  }
  const auto& [stage, address] = *placement.rules().begin();
  if (Placement{}.add(stage + '=' + address).rules() != placement.rules()) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string rest(data + 1, data + size);
  const std::size_t piece = std::size_t{1} << 2 * (data[0] >> 5);
  const Dialect& dialect = (data[0] & 16) == 0 ? caf_0_17_dialect : caf_1_dialect;
  const Gate::Rules server{true, 1, own_actor, least_frame_limit, dialect};
  const Gate::Rules client{false, 1, own_actor, least_frame_limit, dialect};
  const std::string greeting = basp::client_handshake(dialect);
  try {
    switch (data[0] % 8) {
      case 0:
        pass_gate((data[0] & 8) == 0 ? server : client, rest, piece);
        break;
      case 1:
        pass_gate(server, greeting + rest, piece);
        break;
      case 2: {  // after a message of about the size from which the gate reads in place
        const std::string filler((16 << 10) - 64 + size, 'x');
        pass_gate(server, greeting + message(basp::payload(filler, dialect)) + rest, piece * 61);
        break;
      }
      case 3:
        pass_gate(client, basp::server_handshake(7, dialect) + message(rest), piece);
        break;
      case 4:
        pass_gate(server, greeting + message(basp::payload(rest, dialect)), piece);
        break;
      case 5:
        decode(rest);
        break;
      case 6:
        place(rest);
        break;
      default:
        (data[0] & 8) == 0 ? decode_elements(Bytes{rest}, 1) : decode_timed(Bytes{rest});
    }
  } catch (const Malformed&) {  // the one way in which bad bytes may be refused
  }
  return 0;
}
