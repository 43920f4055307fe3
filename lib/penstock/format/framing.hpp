#pragma once

// Flows that cut a stream of bytes into frames, and their inverses. They take any `ByteChunk`, and
// give the same frames wherever the chunks were cut. A frame shares its chunk's bytes, unless it
// spans chunks or has to be unescaped.

#include <penstock/format/detail/frame_rules.hpp>

#include <bit>
#include <cstdint>
#include <string>

namespace penstock::framing {

inline constexpr std::size_t default_max_length = std::size_t{1} << 20;

struct Options {
  Count max_length = default_max_length;  ///< in bytes, of a frame as it is emitted
};

struct DelimiterOptions {
  /// The most bytes in a frame as it is emitted.
  Count max_length = default_max_length;
  bool allow_truncation = false;  ///< whether the last frame may lack its delimiter
};

struct PrefixOptions {
  Count size = 4;  ///< of the prefix, from 1 to 8 bytes
  /// The byte order of the prefix.
  std::endian order = std::endian::big;
  /// The most bytes in a frame, without its prefix.
  Count max_length = default_max_length;
};

struct FieldOptions {
  Count offset = 0;  ///< of the field in the frame
  Count size = 4;    ///< of the field, from 1 to 8 bytes
  /// The byte order of the field.
  std::endian order = std::endian::big;
  std::int32_t adjustment = 0;  ///< added to the field's value, gives the count of bytes after the field
  /// The most bytes in a frame as it is emitted.
  Count max_length = default_max_length;
};

/// Cuts text into lines, without their LF or CRLF. A leading UTF-8 byte-order mark is dropped, and
/// a last line without its newline is kept. UTF-16 text, and text whose lines end in CR alone, are
/// a `FramingError`. So is a line over `max_length`; under `resume` supervision, only it is lost.
///
///     source::single(Bytes{"one\r\ntwo\nthree"}) | framing::lines()   // one two three
///
/// Emits          each line, as `Bytes`, which convert to `std::string_view`
/// Backpressures  until the chunk's lines are used up
/// Completes      when upstream has, after the last line
/// Cancels        when downstream does
/// Holds          one chunk, and up to `max_length` of a line
inline auto lines(Options options = {}, Where where = Where::current()) {
  return flow::make<detail::Framer, detail::LineRule>({"framing::lines", where},
                                                      detail::LineRule{options.max_length});
}

/// Cuts bytes at each `mark`, which is dropped. Empty frames are emitted. A frame over `max_length`,
/// or a last one without its mark, is a `FramingError`; under `resume`, only that frame is lost.
///
///     source::single(Bytes{"a--b-c--"}) | framing::delimiter("--")   // a b-c
///
/// Emits          each frame
/// Backpressures  until the chunk's frames are used up
/// Completes      when upstream has, after the last frame
/// Cancels        when downstream does
/// Holds          one chunk, and up to `max_length` of a frame
/// Pekko          Framing.delimiter
inline auto delimiter(std::string mark, DelimiterOptions options = {}, Where where = Where::current()) {
  return flow::make<detail::Framer, detail::DelimiterRule>(
      {"framing::delimiter", where},
      detail::DelimiterRule{std::move(mark), options.max_length, options.allow_truncation});
}

/// Reads messages that each follow their length, an unsigned number. One that is over `max_length`
/// or cut off is a `FramingError`, whatever the supervision, since no later frame can be found.
///
///     source::single(Bytes{"\2hi\3you"}) | framing::length_prefix({.size = 1})   // hi you
///
/// Emits          each message, without its prefix
/// Backpressures  until the chunk's frames are used up
/// Completes      when upstream has, after the last frame
/// Cancels        when downstream does
/// Holds          one chunk, and up to `max_length` of a frame
/// Pekko          Framing.simpleFramingProtocolDecoder
inline auto length_prefix(PrefixOptions options = {}, Where where = Where::current()) {
  using Rule = detail::LengthRule;
  return flow::make<detail::Framer, Rule>(
      {"framing::length_prefix", where},
      Rule{{0, options.size, options.order}, 0, Rule::Header::dropped, options.max_length});
}

/// Puts each message's length before it. One too long for `max_length` or the prefix is a `FramingError`.
///
///     source::single(Bytes{"hi"}) | framing::encode_length_prefix() | framing::length_prefix()   // hi
///
/// Emits          one chunk for each message
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
/// Pekko          Framing.simpleFramingProtocolEncoder
inline auto encode_length_prefix(PrefixOptions options = {}, Where where = Where::current()) {
  return flow::make<detail::FrameEncoder, detail::PrefixLength>(
      {"framing::encode_length_prefix", where},
      detail::PrefixLength{{0, options.size, options.order}, options.max_length});
}

/// Cuts frames that state their length somewhere in a header, and keeps the header. It fails as
/// `length_prefix` does. The field is big-endian unless told, where Pekko's is little-endian.
///
///     source::single(Bytes{"A2hiB1!"}) |
///         framing::length_field({.offset = 1, .size = 1, .adjustment = -'0'})   // A2hi B1!
///
/// Emits          each frame, whole
/// Backpressures  until the chunk's frames are used up
/// Completes      when upstream has, after the last frame
/// Cancels        when downstream does
/// Holds          one chunk, and up to `max_length` of a frame
/// Pekko          Framing.lengthField
inline auto length_field(FieldOptions options = {}, Where where = Where::current()) {
  using Rule = detail::LengthRule;
  return flow::make<detail::Framer, Rule>({"framing::length_field", where},
                                          Rule{{options.offset, options.size, options.order},
                                               options.adjustment,
                                               Rule::Header::kept,
                                               options.max_length});
}

/// Decodes COBS frames, each ended by a zero byte. Further zeros between frames are ignored. A frame
/// that is malformed, too long or cut off is a `FramingError`; under `resume`, only it is lost.
///
///     source::single(Bytes{std::string{"\3hi\0", 4}}) | framing::cobs()   // hi
///
/// Emits          each message
/// Backpressures  until the chunk's frames are used up
/// Completes      when upstream has, after the last frame
/// Cancels        when downstream does
/// Holds          one chunk, and one frame of up to `max_length` once decoded
inline auto cobs(Options options = {}, Where where = Where::current()) {
  return flow::make<detail::Framer, detail::CobsRule>({"framing::cobs", where},
                                                      detail::CobsRule{options.max_length});
}

/// Encodes each message by COBS, and ends it with a zero byte.
///
///     source::single(Bytes{"hi"}) | framing::encode_cobs() | framing::cobs()   // hi
///
/// Emits          one chunk for each message
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
inline auto encode_cobs(Where where = Where::current()) {
  return flow::make<detail::FrameEncoder, decltype(&detail::CobsRule::encode)>(
      {"framing::encode_cobs", where}, &detail::CobsRule::encode);
}

/// Decodes SLIP frames (RFC 1055), and ignores empty ones. A frame that is malformed, too long or
/// cut off is a `FramingError`; under `resume`, only it is lost.
///
///     source::single(Bytes{"\xC0hi\xC0you\xC0"}) | framing::slip()   // hi you
///
/// Emits          each message
/// Backpressures  until the chunk's frames are used up
/// Completes      when upstream has, after the last frame
/// Cancels        when downstream does
/// Holds          one chunk, and one frame of up to `max_length` once decoded
inline auto slip(Options options = {}, Where where = Where::current()) {
  return flow::make<detail::Framer, detail::SlipRule>({"framing::slip", where},
                                                      detail::SlipRule{options.max_length});
}

/// Encodes each message by SLIP, between two end bytes. An empty message is a `FramingError`, since
/// its reader would ignore it.
///
///     source::single(Bytes{"hi"}) | framing::encode_slip() | framing::slip()   // hi
///
/// Emits          one chunk for each message
/// Backpressures  when downstream does
/// Completes      when upstream does
/// Cancels        when downstream does
/// Holds          nothing
inline auto encode_slip(Where where = Where::current()) {
  return flow::make<detail::FrameEncoder, decltype(&detail::SlipRule::encode)>(
      {"framing::encode_slip", where}, &detail::SlipRule::encode);
}

/// Cuts JSON text into its objects, whether they follow one another or stand in one array. It
/// matches braces, and does not check what is between them. Anything else at the top, or an object
/// that is too long or cut off, is a `FramingError`, whatever the supervision.
///
///     source::single(Bytes{R"([{"a":1}, {"b":"}"}])"}) | framing::json_objects()   // {"a":1} {"b":"}"}
///
/// Emits          the text of each object
/// Backpressures  until the chunk's objects are used up
/// Completes      when upstream has, after the last object
/// Cancels        when downstream does
/// Holds          one chunk, and up to `max_length` of an object
/// Pekko          JsonFraming.objectScanner
inline auto json_objects(Options options = {}, Where where = Where::current()) {
  return flow::make<detail::Framer, detail::JsonObjectRule>({"framing::json_objects", where},
                                                            detail::JsonObjectRule{options.max_length});
}

}  // namespace penstock::framing
