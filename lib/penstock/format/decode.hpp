#pragma once

#include <penstock/format/detail/codec.hpp>

#include <memory>
#include <string>

namespace penstock {

/// Bytes are not text in the encoding that `format::decode` was given.
struct EncodingError : Error {
  using Error::Error;
};

namespace detail {

class Encoding {
 public:
  using Failure = EncodingError;

  /// Throws `std::invalid_argument` unless iconv knows the name.
  explicit Encoding(std::string name);
  [[nodiscard]] std::unique_ptr<Codec> make_codec() const;
  static bool decodes() { return true; }

 private:
  std::string name_;
};

}  // namespace detail

namespace format {

/// Turns text in another encoding (character set) into UTF-8, by iconv. `iconv -l` lists the names, such
/// as `WINDOWS-1252` and `UTF-16`. Bytes that the encoding does not allow are an `EncodingError`, after
/// the text that came before them.
///
///     source::single(Bytes{"K\xF6ln"}) | format::decode("WINDOWS-1252")   // Köln
///
/// Emits          chunks of whole characters, of up to 64 KB
/// Backpressures  until the element is used up
/// Completes      when upstream has, at the end of a character
/// Cancels        when downstream does
/// Holds          one element, and about 100 KB
inline auto decode(std::string encoding, Where where = Where::current()) {
  return detail::coding({"format::decode", where}, detail::Encoding{std::move(encoding)});
}

}  // namespace format
}  // namespace penstock
