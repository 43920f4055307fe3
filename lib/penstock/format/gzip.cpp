#include <penstock/format/gzip.hpp>

#include <penstock/format/detail/zlib_codec.hpp>

namespace penstock::detail {

ZlibSettings ZlibSettings::compressing(Wrapper wrapper, int level, bool flush) {
  require(level >= Z_NO_COMPRESSION && level <= Z_BEST_COMPRESSION, "a compression level is from 0 to 9");
  return {wrapper, level, flush};
}

std::unique_ptr<Codec> ZlibSettings::make_codec() const {
  return level ? make_compressor(*this) : make_decompressor(*this);
}

}  // namespace penstock::detail
