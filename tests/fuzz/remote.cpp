// A libFuzzer target for all that reads a peer's bytes: the gate, the frames and the elements. The
// first byte chooses where the rest goes in. With Clang, build the target remote_fuzzer and run
//
//     remote_fuzzer -max_total_time=600 -malloc_limit_mb=32
#include <penstock/remote/codec.hpp>
#include <penstock/remote/detail/frames.hpp>
#include <penstock/remote/detail/gate.hpp>
#include <penstock/remote/errors.hpp>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <vector>

#include "remote/basp.hpp"

namespace {

using namespace penstock;
using namespace penstock::remote;
using namespace penstock::remote::detail;

constexpr std::uint64_t own_actor = 5;

struct Sample {
  bool flag;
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

void decode(std::string bytes) {
  const Frame frame = decode_frame(std::move(bytes));
  if (const Data* data = std::get_if<Data>(&frame.body)) decode_elements(data->elements, data->count);
}

void pass_gate(bool serving, std::string_view bytes, std::size_t piece) {
  bool is_header = false;
  bool is_direct = false;
  Gate gate{{serving, 1, own_actor, least_frame_limit}, [&](std::vector<char>& part) {
              if ((is_header = !is_header)) is_direct = part.at(0) == 2;
              if (is_header || !is_direct) return;
              Reader in{Bytes::copy_of({part.data() + 12, part.size() - 12})};
              std::string frame;
              try {
                frame = in.text();
                in.expect_end();
              } catch (const Malformed&) {
                std::abort();  // CAF would have been given more or less than one string
              }
              decode(std::move(frame));
            }};
  while (!bytes.empty()) {
    const std::span<char> room = gate.room();
    const std::size_t length = bytes.copy(room.data(), std::min(room.size(), piece));
    bytes.remove_prefix(length);
    gate.filled(length);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string rest(data + 1, data + size);
  const std::size_t piece = std::size_t{1} << (data[0] >> 4);
  try {
    switch (data[0] % 8) {
      case 0:
      case 1:
        pass_gate(data[0] % 8 == 0, rest, piece);
        break;
      case 2:
        pass_gate(true, basp::client_handshake() + rest, piece);
        break;
      case 3:
        pass_gate(false, basp::server_handshake(7) + basp::Header{.to = own_actor}.with(rest), piece);
        break;
      case 4:
        pass_gate(true, basp::client_handshake() + basp::Header{.to = own_actor}.with(basp::payload(rest)),
                  piece);
        break;
      case 5:
        decode(rest);
        break;
      default:
        decode_elements(Bytes{rest}, 1);
    }
  } catch (const Malformed&) {  // the one way in which bad bytes may be refused
  }
  return 0;
}
