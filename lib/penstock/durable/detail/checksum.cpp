#include <penstock/durable/detail/checksum.hpp>

#include <boost/crc.hpp>

#include <cstring>

namespace penstock::detail {
namespace {

#ifdef __x86_64__
// The CRC-32 of zlib takes ten times as long for a short record.
[[gnu::target("sse4.2")]] std::uint32_t checksum_by_processor(std::string_view bytes, std::uint32_t before) {
  std::uint64_t wide = ~before;
  for (std::uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    wide = __builtin_ia32_crc32di(wide, word);
  }
  auto remainder = static_cast<std::uint32_t>(wide);
  for (const char byte : bytes)
    remainder = __builtin_ia32_crc32qi(remainder, static_cast<unsigned char>(byte));
  return ~remainder;
}
#endif

/// Boost takes a first remainder with its bits in the other order.
std::uint32_t reflected(std::uint32_t bits) {
  std::uint32_t result = 0;
  for (int i = 0; i < 32; ++i) result = result << 1 | (bits >> i & 1);
  return result;
}

}  // namespace

std::uint32_t checksum_by_table(std::string_view bytes, std::uint32_t before) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc{reflected(~before)};
  crc.process_bytes(bytes.data(), bytes.size());
  return crc.checksum();
}

std::uint32_t checksum(std::string_view bytes, std::uint32_t before) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("sse4.2")) return checksum_by_processor(bytes, before);
#endif
  return checksum_by_table(bytes, before);
}

}  // namespace penstock::detail
