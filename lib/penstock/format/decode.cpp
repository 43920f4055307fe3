#include <penstock/format/decode.hpp>

#include <penstock/format/detail/text.hpp>
#include <penstock/format/detail/write_bytes.hpp>

#include <iconv.h>

#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace penstock::detail {
namespace {

class IconvCodec final : public Codec {
 public:
  explicit IconvCodec(std::string encoding)
      : encoding_(std::move(encoding)), converter_(iconv_open("UTF-8", encoding_.c_str())) {
    if (reinterpret_cast<std::intptr_t>(converter_) != -1) return;
    if (errno != EINVAL) throw std::system_error{errno, std::generic_category(), "cannot start iconv"};
    throw std::invalid_argument{"format::decode does not know the encoding " + quote_text(encoding_) +
                                " (iconv -l lists the names)"};
  }
  IconvCodec(const IconvCodec&) = delete;
  IconvCodec& operator=(const IconvCodec&) = delete;
  ~IconvCodec() override { iconv_close(converter_); }

  Bytes step() override {
    if (invalid_) fail("is not " + encoding_);
    const bool at_end = ending_ && input_.empty() && !room_was_full_;
    if (at_end && ending_ == Ending::complete && !pending_.empty())
      fail("ends within a character of " + encoding_);
    const std::string_view fresh = input_.view().substr(0, input_step);
    pending_.append(fresh);
    input_.remove_prefix(fresh.size());

    const std::span room = buffer_.room();
    char* in = pending_.data();
    char* out = room.data();
    std::size_t in_left = pending_.size();
    std::size_t out_left = room.size();
    // With no input, iconv gives up a letter that it held back in case an accent followed.
    const bool stopped = iconv(converter_, at_end ? nullptr : &in, &in_left, &out, &out_left) == SIZE_MAX;
    invalid_ = stopped && errno == EILSEQ;
    room_was_full_ = stopped && errno == E2BIG;
    busy_ = invalid_ || room_was_full_ || !input_.empty() || (ending_ && !at_end);

    consumed_ += pending_.size() - in_left;
    pending_.erase(0, pending_.size() - in_left);
    return take_bytes(buffer_, room.size() - out_left);
  }

 private:
  [[noreturn]] void fail(const std::string& fault) const {
    throw EncodingError{"after " + so_many(consumed_, "byte") + ", the text " + fault +
                        " (give format::decode the encoding that it was saved in)"};
  }

  static constexpr std::size_t input_step = std::size_t{16} * 1024;

  std::string encoding_;
  iconv_t converter_;
  Bytes::Buffer buffer_{4 * input_step};
  std::string pending_;  // between steps, the start of a character
  std::uint64_t consumed_ = 0;
  bool room_was_full_ = false;
  bool invalid_ = false;  // the failure follows the output
};

}  // namespace

Encoding::Encoding(std::string name) : name_(std::move(name)) {
  require(!name_.empty(), "format::decode needs the name of an encoding, such as WINDOWS-1252");
  const IconvCodec trial{name_};
}

std::unique_ptr<Codec> Encoding::make_codec() const { return std::make_unique<IconvCodec>(name_); }

}  // namespace penstock::detail
