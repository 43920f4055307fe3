// zlib can begin between two blocks, given the 32 KB before them. A save holds such a place, and the input
// since. A restored run expands that input again, and passes over what had been emitted.

#include <penstock/format/detail/write_bytes.hpp>
#include <penstock/format/detail/zlib_codec.hpp>

#include <algorithm>

namespace penstock::detail {
namespace {

struct BlockStart {
  std::string window;
  std::int32_t bit_count;  ///< of the byte before, which belong to the block
  std::int32_t bits;
  ZlibSum sum;
};

class Decompressor final : public ZlibCodec {
 public:
  explicit Decompressor(const ZlibSettings& settings) : ZlibCodec(settings.wrapper) {
    check_start(inflateInit2(&stream_, window_bits()));
  }
  ~Decompressor() override { inflateEnd(&stream_); }

  Bytes step() override {
    if (damaged()) fail("is not valid", stream_.msg != nullptr ? stream_.msg : zError(result_));
    if (result_ == Z_STREAM_END && !(take_trailer() && begin_next_member())) {
      busy_ = false;
      return {};
    }
    Bytes output = expand();
    const bool cut_off = !busy_ && !damaged() && result_ != Z_STREAM_END && ending_ == Ending::complete;
    if (cut_off && output.empty()) fail("is cut off");
    if (cut_off || damaged()) busy_ = true;  // the failure follows the output

    const std::size_t repeated = std::min<std::uint64_t>(to_skip_, output.size());
    to_skip_ -= repeated;
    output.remove_prefix(repeated);
    return output;
  }

  void persist(Archive& archive) override {
    if (!is_log_whole_) archive.postpone();
    std::uint64_t consumed = consumed_ - log_.size();
    std::uint64_t emitted = expanded_ + to_skip_;
    archive(start_, consumed, emitted);
    persist_unread(archive, log_, input_);
    if (!archive.restoring()) return;
    consumed_ = consumed;
    to_skip_ = emitted;
    busy_ = !input_.empty();
    if (start_) begin_at(*start_);
  }

 private:
  static constexpr std::size_t usual_log = std::size_t{128} * 1024;
  static constexpr std::size_t usual_expansion = std::size_t{1} << 20;
  static constexpr std::size_t longest_log = std::size_t{16} << 20;

  [[nodiscard]] int window_bits() const {
    if (wrapper_ == Wrapper::none) return -MAX_WBITS;
    return wrapper_ == Wrapper::gzip ? MAX_WBITS + 16 : MAX_WBITS;
  }
  [[nodiscard]] bool damaged() const {
    return result_ != Z_OK && result_ != Z_STREAM_END && result_ != Z_BUF_ERROR;
  }
  [[nodiscard]] bool keeps_input() const override { return consumed_ != 0 && result_ != Z_STREAM_END; }

  Bytes expand() {
    const bool seeks_start =
        is_saved_ && (log_.size() >= usual_log || expanded_ >= usual_expansion || !is_log_whole_);
    const std::size_t offered = std::min(input_.size(), input_step);
    std::string_view rest = input_.view().substr(0, offered);
    Bytes output = take_bytes(buffer_, run(::inflate, rest, seeks_start ? Z_BLOCK : Z_NO_FLUSH));
    consume(offered - rest.size());
    expanded_ += output.size();
    if (own_sum_) add_to(*own_sum_, output);
    if (own_sum_ && result_ == Z_STREAM_END) trailer_ = trailer_for(*own_sum_);

    constexpr int in_last_block = 64;
    constexpr int between_blocks = 128;
    const bool has_stopped = seeks_start && result_ == Z_OK && (stream_.data_type & between_blocks) != 0;
    if (has_stopped && (stream_.data_type & in_last_block) == 0) note_start();
    busy_ = !input_.empty() || stream_.avail_out == 0 || has_stopped || !trailer_.empty();
    return output;
  }

  void consume(std::size_t count) {
    if (is_saved_) log_.append(input_.view().substr(0, count));
    input_.remove_prefix(count);
    consumed_ += count;
    if (log_.size() <= longest_log) return;
    log_.erase(0, log_.size() - 1);  // no save is made until the block has ended
    is_log_whole_ = false;
  }

  void note_start() {
    const int bit_count = stream_.data_type & 7;
    const ZlibSum sum =
        own_sum_.value_or(ZlibSum{static_cast<std::uint32_t>(stream_.adler), stream_.total_out});
    const int bits = static_cast<unsigned char>(log_.back()) >> (8 - bit_count);
    start_ = {window(::inflateGetDictionary), bit_count, bits, sum};
    clear_log();
  }

  void clear_log() {
    log_.clear();
    expanded_ = 0;
    is_log_whole_ = true;
  }

  // zlib has not seen the start of this member, so it cannot check the trailer.
  void begin_at(const BlockStart& start) {
    check_start(inflateReset2(&stream_, -MAX_WBITS));
    check_start(inflatePrime(&stream_, start.bit_count, start.bits));
    check_start(
        inflateSetDictionary(&stream_, bytes_of(start.window), static_cast<uInt>(start.window.size())));
    own_sum_ = start.sum;
  }

  /// Returns whether all of it has come.
  bool take_trailer() {
    const std::size_t length = std::min(trailer_.size(), input_.size());
    const bool matches = trailer_.starts_with(input_.view().substr(0, length));
    consume(length);
    if (!matches) fail("is not valid", "incorrect data check");
    trailer_.erase(0, length);
    if (!trailer_.empty() && ending_ == Ending::complete) fail("is cut off");
    return trailer_.empty();
  }

  bool begin_next_member() {
    const bool is_gzip = wrapper_ == Wrapper::gzip;
    // Tapes and some tools pad a gzip file with zeros.
    if (is_gzip) consume(std::min(input_.view().find_first_not_of('\0'), input_.size()));
    if (input_.empty()) return false;
    if (!is_gzip || !input_.view().starts_with('\x1F')) fail("is followed by other bytes");
    inflateReset2(&stream_, window_bits());
    start_.reset();
    own_sum_.reset();
    clear_log();
    return true;
  }

  [[noreturn]] void fail(const char* fault, const char* detail = nullptr) const {
    throw CompressionError{std::string{wrapper_ == Wrapper::gzip ? "the gzip data " : "the deflate data "} +
                           fault + " after " + std::to_string(consumed_) + " bytes" +
                           (detail != nullptr ? std::string{": "} + detail : "")};
  }

  std::uint64_t consumed_ = 0;

  std::optional<BlockStart> start_;  // none for the start of the member
  std::string log_;                  // the input since then, if the run is saved
  std::uint64_t expanded_ = 0;       // from that
  bool is_log_whole_ = true;

  // After a restore.
  std::uint64_t to_skip_ = 0;
  std::optional<ZlibSum> own_sum_;
  std::string trailer_;  // what has yet to come of it
};

}  // namespace

std::unique_ptr<Codec> make_decompressor(const ZlibSettings& settings) {
  return std::make_unique<Decompressor>(settings);
}

}  // namespace penstock::detail
