#include <penstock/format/decode.hpp>

#include <penstock/format/detail/text.hpp>
#include <penstock/format/detail/write_bytes.hpp>

#include <iconv.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace penstock::detail {
namespace {

/// Whether text in an encoding has modes, as in ISO-2022-JP or UTF-7, that must be left at its end.
bool has_shift_states(const std::string& encoding) {
  iconv_t encoder = iconv_open(encoding.c_str(), "UTF-8");
  if (reinterpret_cast<std::intptr_t>(encoder) == -1) return false;
  std::string sample = "\u4E2D";  // a character that all such encodings have, in another mode than the first
  std::array<char, 32> room{};
  char* in = sample.data();
  char* out = room.data();
  std::size_t in_left = sample.size();
  std::size_t out_left = room.size();
  const bool has_sample = iconv(encoder, &in, &in_left, &out, &out_left) != SIZE_MAX;
  const char* const sample_end = out;
  iconv(encoder, nullptr, nullptr, &out, &out_left);
  iconv_close(encoder);
  return has_sample && out != sample_end;
}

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

    if (is_saved_) remember(std::string_view{pending_}.substr(0, pending_.size() - in_left));
    consumed_ += pending_.size() - in_left;
    pending_.erase(0, pending_.size() - in_left);
    return take_bytes(buffer_, room.size() - out_left);
  }

  // The state of iconv cannot be read. It is made again from the first bytes, which may give a byte order,
  // and the last, which may end in a letter that waits for its accent.
  void persist(Archive& archive) override {
    if (has_shift_states(encoding_)) {
      archive.refuse("cannot save its place in " + encoding_ +
                     ", which shifts between modes (convert the text to UTF-8 first, as iconv does)");
    }
    if (room_was_full_) archive.postpone();
    archive(consumed_, first_, last_);
    persist_unread(archive, pending_, input_);
    if (!archive.restoring()) return;
    convert_unseen(first_ + last_);
    busy_ = !input_.empty();
  }

 private:
  [[nodiscard]] bool keeps_input() const override { return !pending_.empty(); }

  void remember(std::string_view characters) {
    constexpr std::size_t enough = 8;
    const bool is_first = first_.size() < enough;
    if (characters.size() >= enough || last_.size() >= input_step) last_.clear();
    (is_first ? first_ : last_).append(characters);
  }

  void convert_unseen(std::string text) {
    char* in = text.data();
    std::size_t in_left = text.size();
    for (bool room_is_full = true; room_is_full;) {
      char* out = buffer_.room().data();
      std::size_t out_left = buffer_.room().size();
      room_is_full = iconv(converter_, &in, &in_left, &out, &out_left) == SIZE_MAX && errno == E2BIG;
    }
  }

  [[noreturn]] void fail(const std::string& fault) const {
    throw EncodingError{"after " + so_many(consumed_, "byte") + ", the text " + fault +
                        " (give format::decode the encoding that it was saved in)"};
  }

  static constexpr std::size_t input_step = std::size_t{16} * 1024;

  std::string encoding_;
  iconv_t converter_;
  Bytes::Buffer buffer_{4 * input_step};
  std::string pending_;  // between steps, the start of a character
  std::string first_;    // whole characters, for saves
  std::string last_;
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
