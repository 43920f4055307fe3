// Fuzzes each framing and its encoder, and compression.
#include <penstock/format/framing.hpp>
#include <penstock/format/gzip.hpp>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>

#include "harness.hpp"

namespace penstock::fuzz {
namespace {

bool resumes(const Input& input) { return input.option(3); }

ByteFlow supervised(const Input& input, const ByteFlow& framer) {
  return framer.supervised(resumes(input) ? Directive::resume : Directive::stop);
}

Outcome frames(const Input& input, const ByteFlow& framer) {
  Outcome outcome = run_both_ways<FramingError>(input, supervised(input, framer));
  for (const std::string& frame : outcome.elements) {
    check(frame.size() <= input.max_length(1), "no frame is over max_length");
  }
  return outcome;
}

/// `outcome` must have the `parts` up to the first that is too long, or under `resume` all that are not.
void check_parts(const Input& input, const Outcome& outcome, Texts parts, bool cut_off) {
  const auto too_long = [&](const std::string& part) { return part.size() > input.max_length(1); };
  if (resumes(input)) std::erase_if(parts, too_long);
  const bool fails = !resumes(input) && (cut_off || std::ranges::any_of(parts, too_long));
  parts.erase(std::ranges::find_if(parts, too_long), parts.end());
  check(outcome.elements == parts && (outcome.error != nullptr) == fails, "it agrees with a plain split");
}

void lines(const Input& input) {
  const Outcome outcome = frames(input, framing::lines({.max_length = input.max_length(1)}));
  Texts parts = split(input.text, "\n");
  const bool refusable = parts.size() == 1 || static_cast<unsigned char>(input.text[0]) >= 0xEF;
  if (refusable) return;
  if (parts.back().empty()) parts.pop_back();
  for (std::string& part : parts) {
    if (part.ends_with('\r')) part.pop_back();
  }
  check_parts(input, outcome, parts, false);
}

void delimiter(const Input& input) {
  const std::string mark = std::array{";", "ab", "aab", "abab"}.at(input.options >> 6);
  const bool truncation = input.option(4);
  const Outcome outcome = frames(input, framing::delimiter(mark, {input.max_length(1), truncation}));
  Texts parts = split(input.text, mark);
  const bool cut_off = !parts.back().empty() && !truncation;
  if (parts.back().empty() || cut_off) parts.pop_back();
  check_parts(input, outcome, parts, cut_off);
}

/// Reads the text as frames, and then makes messages of it, which must come through encoding.
void codec(const Input& input, const ByteFlow& encoder, const ByteFlow& framer) {
  frames(input, framer);
  Texts messages = split(input.text, "|");
  const Outcome wire = run(messages, encoder);
  check(!wire.error || holds<FramingError>(wire.error), "an encoder fails with a FramingError");
  messages.resize(wire.elements.size());
  Input encoded = input;
  encoded.text = join(wire.elements);
  check_parts(input, run(encoded.chunks(), supervised(input, framer)), messages, false);
}

std::endian order(const Input& input) { return input.option(4) ? std::endian::big : std::endian::little; }

void length_prefix(const Input& input) {
  const framing::PrefixOptions options{1 + (input.options >> 5), order(input), input.max_length(1)};
  codec(input, framing::encode_length_prefix(options), framing::length_prefix(options));
}

void length_field(const Input& input) {
  const std::size_t offset = input.parser >> 4 & 3;
  const std::size_t size = 1 + (input.options >> 5);
  if (offset + size > input.max_length(1)) return;
  const int adjustment = std::array{0, -3, 2, INT32_MIN}.at(input.parser >> 6);
  const Outcome outcome =
      frames(input, framing::length_field({offset, size, order(input), adjustment, input.max_length(1)}));
  const std::string all = join(outcome.elements);
  check(outcome.error ? input.text.starts_with(all) : input.text == all, "the frames make up the text");
}

void json_objects(const Input& input) {
  const ByteFlow framer = framing::json_objects({.max_length = input.max_length(1)});
  const Texts objects = frames(input, framer).elements;
  check(run({"[", join(objects, ","), "]"}, framer) == Outcome{objects, {}},
        "objects read back from an array");
}

enum Wrapper { gzip, zlib, raw };

ByteFlow decompressor(Wrapper wrapper) {
  return wrapper == gzip ? ByteFlow{compression::gunzip()} : compression::inflate({.raw = wrapper == raw});
}

/// What zlib makes of all of `data` at once, and whether that was whole.
std::pair<std::string, bool> plain_inflate(std::string_view data, Wrapper wrapper) {
  z_stream stream{};
  inflateInit2(&stream, (std::array{MAX_WBITS + 16, MAX_WBITS, -MAX_WBITS}.at(wrapper)));
  stream.next_in = reinterpret_cast<const Bytef*>(data.data());
  stream.avail_in = static_cast<uInt>(data.size());
  std::string text;
  int result = Z_OK;
  while (result == Z_OK) {
    std::array<char, 1024> room;
    stream.next_out = reinterpret_cast<Bytef*>(room.data());
    stream.avail_out = room.size();
    result = ::inflate(&stream, Z_NO_FLUSH);
    text.append(room.data(), room.size() - stream.avail_out);
    if (result != Z_STREAM_END || wrapper != gzip) continue;
    for (; stream.avail_in > 0 && *stream.next_in == 0; --stream.avail_in) ++stream.next_in;
    if (stream.avail_in > 0) result = inflateReset(&stream);
  }
  const bool whole = result == Z_STREAM_END && stream.avail_in == 0;
  inflateEnd(&stream);
  return {text, whole};
}

void decompress(const Input& input, Wrapper wrapper) {
  const auto [text, whole] = plain_inflate(input.text, wrapper);
  const Outcome outcome = run(input.chunks(), decompressor(wrapper));
  check(whole ? !outcome.error : holds<CompressionError>(outcome.error), "it fails where zlib does");
  check(join(outcome.elements) == text, "it reads what zlib does");
}

void compress(const Input& input, Wrapper wrapper) {
  const int level = static_cast<int>(input.options >> 3) % 10;
  const bool flush = input.option(2);
  const ByteFlow compressor = wrapper == gzip ? ByteFlow{compression::gzip({level, flush})}
                                              : compression::deflate({level, flush, wrapper == raw});
  const Outcome outcome = run(input.chunks(), compressor | decompressor(wrapper));
  check(!outcome.error && join(outcome.elements) == input.text, "compressed data reads back");
}

}  // namespace

void test(const Input& input) {
  const auto wrapper = static_cast<Wrapper>(input.options % 4 % 3);
  const framing::Options options{.max_length = input.max_length(1)};
  switch (input.parser % 16) {
    case 0:
      return lines(input);
    case 1:
      return delimiter(input);
    case 2:
      return length_prefix(input);
    case 3:
      return length_field(input);
    case 4:
      return codec(input, framing::encode_cobs(), framing::cobs(options));
    case 5:
      return codec(input, framing::encode_slip(), framing::slip(options));
    case 6:
      return json_objects(input);
    case 7:
      return decompress(input, wrapper);
    case 8:
      return compress(input, wrapper);
    default:
      return;
  }
}

}  // namespace penstock::fuzz
