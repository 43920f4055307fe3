#include <penstock/format/gzip.hpp>

#include <penstock/format/detail/write_bytes.hpp>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <new>

namespace penstock::detail {
namespace {

using Wrapper = ZlibSettings::Wrapper;

class ZlibCodec : public Codec {
 protected:
  static int window_bits(Wrapper wrapper) {
    if (wrapper == Wrapper::none) return -MAX_WBITS;
    return wrapper == Wrapper::gzip ? MAX_WBITS + 16 : MAX_WBITS;
  }

  static void check_start(int result) {
    if (result == Z_MEM_ERROR) throw std::bad_alloc{};
    if (result != Z_OK) throw CompressionError{std::string{"cannot start zlib: "} + zError(result)};
  }

  /// Whether the next step is given all of the input.
  [[nodiscard]] bool last_step() const { return input_.size() <= input_step; }

  /// Calls zlib once, and leaves what it says in `result_`.
  Bytes run(int (*call)(z_streamp, int), int flush) {
    const std::span room = buffer_.room();
    const std::size_t offered = std::min(input_.size(), input_step);
    stream_.next_in = reinterpret_cast<const Bytef*>(input_.data());
    stream_.avail_in = static_cast<uInt>(offered);
    stream_.next_out = reinterpret_cast<Bytef*>(room.data());
    stream_.avail_out = static_cast<uInt>(room.size());
    result_ = call(&stream_, flush);
    if (result_ == Z_MEM_ERROR) throw std::bad_alloc{};
    consume(offered - stream_.avail_in);
    busy_ = !input_.empty() || stream_.avail_out == 0;
    return take_bytes(buffer_, room.size() - stream_.avail_out);
  }

  void consume(std::size_t count) {
    input_.remove_prefix(count);
    consumed_ += count;
  }

  z_stream stream_{};
  int result_ = Z_OK;
  std::uint64_t consumed_ = 0;

 private:
  static constexpr std::size_t input_step = std::size_t{16} * 1024;
  Bytes::Buffer buffer_{std::size_t{64} * 1024};
};

class Compressor final : public ZlibCodec {
 public:
  explicit Compressor(const ZlibSettings& settings) : flush_(settings.flush) {
    constexpr int usual_memory_level = 8;
    check_start(deflateInit2(&stream_, *settings.level, Z_DEFLATED, window_bits(settings.wrapper),
                             usual_memory_level, Z_DEFAULT_STRATEGY));
  }
  ~Compressor() override { deflateEnd(&stream_); }

  Bytes step() override {
    if (!last_step() || !(ending_ || flush_)) return run(::deflate, Z_NO_FLUSH);
    Bytes output = run(::deflate, ending_ && ending_ != Ending::failed ? Z_FINISH : Z_SYNC_FLUSH);
    if (result_ == Z_STREAM_END) busy_ = false;  // zlib may not be called again, even if the room is full
    return output;
  }

 private:
  bool flush_;
};

class Decompressor final : public ZlibCodec {
 public:
  explicit Decompressor(const ZlibSettings& settings) : gzip_(settings.wrapper == Wrapper::gzip) {
    check_start(inflateInit2(&stream_, window_bits(settings.wrapper)));
  }
  ~Decompressor() override { inflateEnd(&stream_); }

  Bytes step() override {
    if (damaged()) fail("is not valid", stream_.msg != nullptr ? stream_.msg : zError(result_));
    if (result_ == Z_STREAM_END && !begin_next_member()) {
      busy_ = false;
      return {};
    }
    Bytes output = run(::inflate, Z_NO_FLUSH);
    const bool cut_off = !busy_ && !damaged() && result_ != Z_STREAM_END && ending_ == Ending::complete;
    if (cut_off && output.empty()) fail("is cut off");
    if (cut_off || damaged()) busy_ = true;  // the failure follows the output
    return output;
  }

 private:
  [[nodiscard]] bool damaged() const {
    return result_ != Z_OK && result_ != Z_STREAM_END && result_ != Z_BUF_ERROR;
  }

  bool begin_next_member() {
    // Tapes and some tools pad a gzip file with zeros.
    if (gzip_) consume(std::min(input_.view().find_first_not_of('\0'), input_.size()));
    if (input_.empty()) return false;
    if (!gzip_ || !input_.view().starts_with('\x1F')) fail("is followed by other bytes");
    inflateReset(&stream_);
    return true;
  }

  [[noreturn]] void fail(const char* fault, const char* detail = nullptr) const {
    throw CompressionError{std::string{gzip_ ? "the gzip data " : "the deflate data "} + fault + " after " +
                           std::to_string(consumed_) + " bytes" +
                           (detail != nullptr ? std::string{": "} + detail : "")};
  }

  bool gzip_;
};

}  // namespace

ZlibSettings ZlibSettings::compressing(Wrapper wrapper, int level, bool flush) {
  require(level >= Z_NO_COMPRESSION && level <= Z_BEST_COMPRESSION, "a compression level is from 0 to 9");
  return {wrapper, level, flush};
}

std::unique_ptr<Codec> ZlibSettings::make_codec() const {
  if (level) return std::make_unique<Compressor>(*this);
  return std::make_unique<Decompressor>(*this);
}

}  // namespace penstock::detail
