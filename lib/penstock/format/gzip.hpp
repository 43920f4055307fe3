#pragma once

// Compression, by zlib. The flows take any `ByteChunk`, and emit `Bytes`.

#include <penstock/core/bytes.hpp>
#include <penstock/core/operator.hpp>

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
  int level = 6;
  bool flush = false;
  bool raw = false;  ///< without zlib's header and checksum
};

struct InflateOptions {
  bool raw = false;
};

}  // namespace compression

namespace detail {

/// One run's zlib stream.
class Codec {
 public:
  enum class Wrapper : unsigned char { gzip, zlib, none };
  struct Settings {
    Wrapper wrapper;
    std::optional<int> level{};  // none to decompress
    bool flush = false;
  };
  enum class Ending : unsigned char { complete, cut_short, failed };

  static Settings compressing(Wrapper wrapper, int level, bool flush);
  static std::unique_ptr<Codec> make(const Settings& settings);
  virtual ~Codec() = default;

  void feed(Bytes input) {
    input_ = std::move(input);
    busy_ = true;
  }
  void end(Ending ending) {
    ending_ = ending;
    busy_ = true;
  }
  /// Whether `step` has more to do.
  [[nodiscard]] bool busy() const { return busy_; }
  /// Does a bounded amount of work, and returns the output, which may be empty.
  virtual Bytes step() = 0;

 protected:
  Bytes input_;
  std::optional<Ending> ending_;
  bool busy_ = false;
};

template <ByteChunk In>
struct Coding : Stage<In, Bytes> {
  Codec::Settings settings;
  std::unique_ptr<Codec> codec{};

  void start(Context& /*context*/) { codec = Codec::make(settings); }
  Ack push(In&& chunk, auto& next) {
    codec->feed(to_bytes(std::move(chunk)));
    return ready(next);
  }
  void complete(auto& next) {
    const bool cut_short = next.context().chain().run->cut_short();
    codec->end(cut_short ? Codec::Ending::cut_short : Codec::Ending::complete);
  }
  void fail(const std::exception_ptr& /*error*/, auto& /*next*/) { codec->end(Codec::Ending::failed); }
  [[nodiscard]] bool holding() const { return codec->busy(); }

  // Supervision is not asked: nothing after damage can be trusted.
  Ack ready(auto& next) try {
    while (holding()) {
      if (!next.wants() || !next.context().keep_going(0)) return Ack::pause;
      if (Bytes output = codec->step(); !output.empty()) next.push(std::move(output));
      if (!next.context().keep_going()) return Ack::pause;
    }
    return next.ready();
  } catch (const CompressionError&) {
    return next.fail(std::current_exception());
  }
};

}  // namespace detail

namespace compression {

/// Compresses into the format of a `.gz` file. If upstream fails, what came is emitted without the
/// trailer, so that a reader can recover it but does not take it for whole.
///
///     source::single(Bytes{"hello"}) | compression::gzip({.level = 9}) | compression::gunzip()   // hello
///
/// Emits          chunks of up to 64 KB, as zlib has them
/// Backpressures  until the element is used up
/// Completes      when upstream has, after the trailer
/// Cancels        when downstream does
/// Holds          one element, and about 330 KB
/// Pekko          Compression.gzip
inline auto gzip(GzipOptions options = {}, Where where = Where::current()) {
  using detail::Codec;
  return flow::make<detail::Coding>({"compression::gzip", where},
                                    Codec::compressing(Codec::Wrapper::gzip, options.level, options.flush));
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
/// Holds          one element, and about 110 KB
/// Pekko          Compression.gunzip
inline auto gunzip(Where where = Where::current()) {
  using detail::Codec;
  return flow::make<detail::Coding>({"compression::gunzip", where}, Codec::Settings{Codec::Wrapper::gzip});
}

/// As `gzip`, in the zlib format (RFC 1950), or raw (RFC 1951).
///
///     source::single(Bytes{"hello"}) | compression::deflate() | compression::inflate()   // hello
///
/// Emits          chunks of up to 64 KB, as zlib has them
/// Backpressures  until the element is used up
/// Completes      when upstream has, after the last block
/// Cancels        when downstream does
/// Holds          one element, and about 330 KB
/// Pekko          Compression.deflate
inline auto deflate(DeflateOptions options = {}, Where where = Where::current()) {
  using detail::Codec;
  const auto wrapper = options.raw ? Codec::Wrapper::none : Codec::Wrapper::zlib;
  return flow::make<detail::Coding>({"compression::deflate", where},
                                    Codec::compressing(wrapper, options.level, options.flush));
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
/// Holds          one element, and about 110 KB
/// Pekko          Compression.inflate
inline auto inflate(InflateOptions options = {}, Where where = Where::current()) {
  using detail::Codec;
  return flow::make<detail::Coding>(
      {"compression::inflate", where},
      Codec::Settings{options.raw ? Codec::Wrapper::none : Codec::Wrapper::zlib});
}

}  // namespace compression
}  // namespace penstock
