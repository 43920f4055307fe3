// The gate alone, for the BASP of both versions of CAF.
#include <penstock/remote/detail/gate.hpp>

#include "basp.hpp"
#include "nodes.hpp"

namespace penstock::remote::gate_test {
namespace {

using detail::Dialect;
using Strings = std::vector<std::string>;

constexpr std::uint64_t own_actor = 5;
constexpr std::size_t limit = detail::least_frame_limit;
constexpr std::array dialects{detail::caf_0_17_dialect, detail::caf_1_dialect};

/// The headers and payloads that a gate admits of `bytes`, if at most `piece` come at a time. A long
/// frame is put back in its message.
Strings admitted(const Dialect& dialect, bool serving, std::string_view bytes, std::size_t piece = 1 << 20) {
  Strings parts;
  detail::Gate gate{
      {serving, 1, own_actor, limit, dialect},
      [&](std::vector<char>& part) { parts.emplace_back(part.data(), part.size()); },
      [&](const Bytes& frame) {
        const std::string message = detail::before_frame(dialect, 7, own_actor, frame.size()).append(frame);
        parts.insert(parts.end(),
                     {message.substr(0, detail::header_size), message.substr(detail::header_size)});
      }};
  while (!bytes.empty()) {
    const std::span<char> room = gate.room();
    const std::size_t length = bytes.copy(room.data(), std::min(room.size(), piece));
    bytes.remove_prefix(length);
    gate.filled(length);
  }
  return parts;
}

TEST(RemoteGate, AdmitsFramesUpToTheLimitHoweverTheyAreCut) {
  for (const Dialect& dialect : dialects) {
    std::string bytes = basp::client_handshake(dialect);
    Strings expected;
    for (const std::size_t size : Ints{20, 70'000, limit, 1, 16'368, 16'370, 16'378, 16'379, 20'000, 128}) {
      const std::string payload = basp::payload(std::string(size, static_cast<char>(size)), dialect);
      expected.push_back(basp::Header{.to = own_actor}.announcing(payload.size()));
      expected.push_back(payload);
      bytes += basp::Header{.to = own_actor}.with(payload);
    }
    for (const std::size_t piece : Ints{7, 33, 16'384, 1 << 20}) {
      const Strings parts = admitted(dialect, true, bytes, piece);
      EXPECT_TRUE(Strings(parts.begin() + 2, parts.end()) == expected) << piece;
    }
    const std::size_t too_long = basp::payload(std::string(limit + 1, 'x'), dialect).size();
    bytes += basp::Header{.to = own_actor}.announcing(too_long);
    EXPECT_THAT(thrown_by([&] { admitted(dialect, true, bytes); }), HasSubstr("the limit is 131072"));
  }
}

TEST(RemoteGate, SaysThatAPeerHasTheOtherVersionOfCaf) {
  for (const std::size_t own : {0, 1}) {
    const Dialect& other = dialects.at(1 - own);
    EXPECT_THAT(thrown_by([&] { admitted(dialects.at(own), true, basp::client_handshake(other)); }),
                HasSubstr("another version of CAF"));
    EXPECT_THAT(thrown_by([&] { admitted(dialects.at(own), false, basp::server_handshake(7, other)); }),
                HasSubstr("another version of CAF"));
  }
}

}  // namespace
}  // namespace penstock::remote::gate_test
