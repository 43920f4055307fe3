#include <penstock/format/detail/utf8.hpp>

#include <simdjson.h>

#include <cstdint>
#include <cstring>

namespace penstock::detail {
namespace {

/// Most lines are ASCII, and this sees so in less time than a call to simdjson takes.
bool is_long_ascii(std::string_view text) {
  using Words = std::uint64_t __attribute__((vector_size(16)));
  if (text.size() < sizeof(Words)) return false;
  const auto words_at = [&](std::size_t at) {
    Words words;
    std::memcpy(&words, text.data() + at, sizeof words);
    return words;
  };
  const std::size_t last = text.size() - sizeof(Words);
  Words all = words_at(last);
  for (std::size_t at = 0; at < last; at += sizeof(Words)) all |= words_at(at);
  return ((all[0] | all[1]) & 0x8080'8080'8080'8080) == 0;
}

}  // namespace

bool is_utf8(std::string_view text) { return is_long_ascii(text) || simdjson::validate_utf8(text); }

}  // namespace penstock::detail
