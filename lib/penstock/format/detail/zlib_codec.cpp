#include <penstock/format/detail/zlib_codec.hpp>

#include <new>

namespace penstock::detail {

void ZlibCodec::check_start(int result) {
  if (result == Z_MEM_ERROR) throw std::bad_alloc{};
  if (result != Z_OK) throw CompressionError{std::string{"cannot start zlib: "} + zError(result)};
}

std::size_t ZlibCodec::run(int (*call)(z_streamp, int), std::string_view& input, int flush) {
  const std::span room = buffer_.room();
  stream_.next_in = bytes_of(input);
  stream_.avail_in = static_cast<uInt>(input.size());
  stream_.next_out = reinterpret_cast<Bytef*>(room.data());
  stream_.avail_out = static_cast<uInt>(room.size());
  result_ = call(&stream_, flush);
  if (result_ == Z_MEM_ERROR) throw std::bad_alloc{};
  input.remove_prefix(input.size() - stream_.avail_in);
  return room.size() - stream_.avail_out;
}

std::string ZlibCodec::window(int (*get)(z_streamp, Bytef*, uInt*)) {
  std::string bytes(std::size_t{1} << MAX_WBITS, '\0');
  uInt length = 0;
  get(&stream_, reinterpret_cast<Bytef*>(bytes.data()), &length);
  bytes.resize(length);
  return bytes;
}

void ZlibCodec::add_to(ZlibSum& sum, std::string_view plain) const {
  if (plain.empty() || wrapper_ == Wrapper::none) return;
  const auto update = wrapper_ == Wrapper::gzip ? ::crc32_z : ::adler32_z;
  sum.check = static_cast<std::uint32_t>(update(sum.check, bytes_of(plain), plain.size()));
  sum.length += plain.size();
}

std::string ZlibCodec::trailer_for(const ZlibSum& sum) const {
  std::string trailer;
  if (wrapper_ == Wrapper::zlib) {
    for (const int shift : {24, 16, 8, 0}) trailer += static_cast<char>(sum.check >> shift);
  } else if (wrapper_ == Wrapper::gzip) {
    for (const int shift : {0, 8, 16, 24}) trailer += static_cast<char>(sum.check >> shift);
    for (const int shift : {0, 8, 16, 24}) trailer += static_cast<char>(sum.length >> shift);
  }
  return trailer;
}

}  // namespace penstock::detail
