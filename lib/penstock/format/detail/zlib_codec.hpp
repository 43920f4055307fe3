#pragma once

// What the two directions of zlib share. Only the library's own sources include this.

#include <penstock/format/gzip.hpp>

#define ZLIB_CONST
#include <zlib.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace penstock::detail {

std::unique_ptr<Codec> make_compressor(const ZlibSettings& settings);
std::unique_ptr<Codec> make_decompressor(const ZlibSettings& settings);

/// What a trailer says of the plain data.
struct ZlibSum {
  std::uint32_t check = 0;
  std::uint64_t length = 0;
};

class ZlibCodec : public Codec {
 protected:
  using Wrapper = ZlibSettings::Wrapper;
  static constexpr std::size_t input_step = std::size_t{16} * 1024;
  static constexpr std::size_t output_step = std::size_t{64} * 1024;

  explicit ZlibCodec(Wrapper wrapper) : wrapper_(wrapper) {}

  static void check_start(int result);
  static const Bytef* bytes_of(std::string_view text) { return reinterpret_cast<const Bytef*>(text.data()); }

  /// Calls zlib once, and leaves what it says in `result_`. Takes from `input` what zlib did, and returns how
  /// much of the room in `buffer_` it filled.
  std::size_t run(int (*call)(z_streamp, int), std::string_view& input, int flush);
  /// The last 32 KB of plain data, by `deflateGetDictionary` or `inflateGetDictionary`.
  std::string window(int (*get)(z_streamp, Bytef*, uInt*));

  [[nodiscard]] ZlibSum empty_sum() const { return {wrapper_ == Wrapper::zlib ? 1U : 0U}; }
  void add_to(ZlibSum& sum, std::string_view plain) const;
  [[nodiscard]] std::string trailer_for(const ZlibSum& sum) const;

  const Wrapper wrapper_;
  z_stream stream_{};
  int result_ = Z_OK;
  Bytes::Buffer buffer_{output_step};
};

}  // namespace penstock::detail
