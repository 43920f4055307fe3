#pragma once

// Compression, by zlib. The flows take any `ByteChunk`, and emit `Bytes`.

#include <penstock/format/detail/codec.hpp>

#include <memory>
#include <optional>

namespace penstock {

/// Compressed data is damaged, cut off, or of another format.
struct CompressionError : Error {
  using Error::Error;
};

namespace compression {

struct GzipOptions {
  int level = 6;       ///< from 0, which only stores, to 9
  bool flush = false;  ///< emit all of each element at once, as a conversation needs; it compresses less
};

struct DeflateOptions {
  /// From 0, which only stores, to 9.
  int level = 6;
  /// Whether to emit all of each element at once, which compresses less.
  bool flush = false;
  bool raw = false;  ///< without zlib's header and checksum
};

struct InflateOptions {
  /// Whether the input lacks zlib's header and checksum.
  bool raw = false;
};

}  // namespace compression

namespace detail {

struct ZlibSettings {
  using Failure = CompressionError;
  enum class Wrapper : unsigned char { gzip, zlib, none };

  static ZlibSettings compressing(Wrapper wrapper, int level, bool flush);
  [[nodiscard]] std::unique_ptr<Codec> make_codec() const;
  [[nodiscard]] bool decodes() const { return !level; }

  Wrapper wrapper;
  std::optional<int> level{};  // none to decompress
  bool flush = false;
};

}  // namespace detail

namespace compression {

/// Compresses into the format of a `.gz` file. If upstream fails, what came is emitted without the
/// trailer, so that a reader can recover it but does not take it for whole. Where a crash must lose
/// nothing and no sink goes back, it emits whole members of up to 512 KB of input: see docs/io.md.
///
///     source::single(Bytes{"hello"}) | compression::gzip({.level = 9}) | compression::gunzip()   // hello
///
/// Emits          chunks of up to 64 KB, as zlib has them
/// Backpressures  until the element is used up
/// Completes      when upstream has, after the trailer
/// Cancels        when downstream does
/// Holds          one element, and about 400 KB; with checkpoints, 1 MB
/// Pekko          Compression.gzip
inline auto gzip(GzipOptions options = {}, Where where = Where::current()) {
  using detail::ZlibSettings;
  return detail::coding({"compression::gzip", where},
                        ZlibSettings::compressing(ZlibSettings::Wrapper::gzip, options.level, options.flush));
}

/// Decompresses a `.gz` file, of one member or several. Data that is damaged, cut off or empty is
/// a `CompressionError`, after what could be read of it.
///
///     source::single(Bytes{"\x1F\x8B"}) | compression::gunzip()
///     // fails: the gzip data is cut off after 2 bytes
///
/// Emits          chunks of up to 64 KB, on demand, however far the data expands
/// Backpressures  until the element is used up
/// Completes      when upstream has, at the end of a member
/// Cancels        when downstream does
/// Holds          one element, and about 110 KB; with checkpoints, also the input since a recent block
/// Pekko          Compression.gunzip
inline auto gunzip(Where where = Where::current()) {
  using detail::ZlibSettings;
  return detail::coding({"compression::gunzip", where}, ZlibSettings{ZlibSettings::Wrapper::gzip});
}

/// As `gzip`, in the zlib format (RFC 1950), or raw (RFC 1951).
///
///     source::single(Bytes{"hello"}) | compression::deflate() | compression::inflate()   // hello
///
/// Emits          chunks of up to 64 KB, as zlib has them
/// Backpressures  until the element is used up
/// Completes      when upstream has, after the last block
/// Cancels        when downstream does
/// Holds          one element, and about 400 KB; with checkpoints, 1 MB
/// Pekko          Compression.deflate
inline auto deflate(DeflateOptions options = {}, Where where = Where::current()) {
  using detail::ZlibSettings;
  const auto wrapper = options.raw ? ZlibSettings::Wrapper::none : ZlibSettings::Wrapper::zlib;
  return detail::coding({"compression::deflate", where},
                        ZlibSettings::compressing(wrapper, options.level, options.flush));
}

/// As `gunzip`, for what `deflate` makes. Bytes after the end of the data are a `CompressionError`.
///
///     source::single(Bytes{"hello"}) | compression::deflate({.raw = true}) |
///         compression::inflate({.raw = true})   // hello
///
/// Emits          chunks of up to 64 KB, on demand, however far the data expands
/// Backpressures  until the element is used up
/// Completes      when upstream has, at the end of the data
/// Cancels        when downstream does
/// Holds          one element, and about 110 KB; with checkpoints, also the input since a recent block
/// Pekko          Compression.inflate
inline auto inflate(InflateOptions options = {}, Where where = Where::current()) {
  using detail::ZlibSettings;
  return detail::coding(
      {"compression::inflate", where},
      ZlibSettings{options.raw ? ZlibSettings::Wrapper::none : ZlibSettings::Wrapper::zlib});
}

}  // namespace compression
}  // namespace penstock
