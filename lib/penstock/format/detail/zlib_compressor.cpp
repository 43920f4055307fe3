// zlib cannot give out its state, so a restored run makes it again. The input is compressed in segments, each
// from a fresh state and the 32 KB before it, and a save holds the present one. zlib gets pieces of one size
// however the chunks were cut, so the output depends on nothing but the bytes.

#include <penstock/core/checkpoint/errors.hpp>
#include <penstock/format/detail/write_bytes.hpp>
#include <penstock/format/detail/zlib_codec.hpp>

#include <vector>

namespace penstock::detail {
namespace {

struct SegmentPiece {
  std::string bytes;
  std::int32_t flush;
};

struct Segment {
  std::string window{};
  std::vector<SegmentPiece> pieces{};
  std::uint32_t output_check = 0;
};

struct MemberState {
  bool is_open = false;  ///< its header is made
  bool has_ended = false;
  ZlibSum sum{};
  Segment segment{};  ///< with pieces only if the run is saved
  std::uint64_t segment_length = 0;
  std::string gathered{};  ///< less than a piece
};

/// zlib's own header and trailer would not outlast a segment, so it writes those itself.
class Compressor final : public ZlibCodec {
 public:
  explicit Compressor(const ZlibSettings& settings)
      : ZlibCodec(settings.wrapper), level_(*settings.level), flushes_each_(settings.flush) {
    constexpr int usual_memory_level = 8;
    check_start(
        deflateInit2(&stream_, level_, Z_DEFLATED, -MAX_WBITS, usual_memory_level, Z_DEFAULT_STRATEGY));
  }
  ~Compressor() override { deflateEnd(&stream_); }

  Bytes step() override {
    if (output_.empty()) advance();
    Bytes chunk = makes_members_ ? output_ : output_.slice(0, output_step);
    output_ = chunk.size() == output_.size() ? Bytes{} : output_.slice(chunk.size());
    note_if_busy();
    return chunk;
  }

  void flush() override {
    is_flush_wanted_ = is_unflushed_ || !input_.empty();
    note_if_busy();
  }

  // A file is then made of whole members, whichever element it ends with.
  void expect_restarts() override {
    makes_members_ = wrapper_ == Wrapper::gzip && (!flushes_each_ || feeds_a_file_);
  }

  void persist(Archive& archive) override {
    makes_members_ = false;
    if (!archive.replays()) expect_restarts();
    if (!archive.replays() && feeds_a_file_ && !makes_members_) {
      throw CannotSave{
          "compression::deflate writes to a file in a run whose input cannot be read again, so a restart "
          "would "
          "leave two streams in that file (use compression::gzip)"};
    }
    const bool begins_anew = archive.restoring() && !archive.replays();
    MemberState dropped;
    MemberState& state = begins_anew ? dropped : state_;
    archive(state, input_, output_, is_unflushed_);
    if (!archive.restoring() || begins_anew) return;
    compress_segment_again();
    note_if_busy();
  }

 private:
  static constexpr std::size_t segment_size = std::size_t{512} * 1024;

  [[nodiscard]] bool keeps_input() const override { return is_unflushed_; }
  [[nodiscard]] bool is_flush_due() const { return is_unflushed_ && (flushes_each_ || is_flush_wanted_); }
  void note_if_busy() {
    busy_ = !output_.empty() || !input_.empty() || is_flush_due() || (ending_ && !state_.has_ended);
  }

  /// Compresses one piece at most.
  void advance() {
    const std::string_view part = input_.view().substr(0, input_step - state_.gathered.size());
    state_.gathered.append(part);
    is_unflushed_ = is_unflushed_ || !part.empty();
    input_.remove_prefix(part.size());

    if (state_.gathered.size() == input_step) {
      compress(Z_NO_FLUSH);
    } else if (is_flush_due()) {
      flush_now();
    } else if (ending_ && !state_.has_ended) {
      end_stream();
    }
    // A member may be the last before a kill, so it ends where an element does.
    if (state_.segment_length >= segment_size && (!makes_members_ || input_.empty())) begin_segment();
    if (made_.empty() || (makes_members_ && state_.is_open)) return;
    output_ = copy_bytes(made_);
    made_.clear();
  }

  void flush_now() {
    makes_members_ ? end_member() : compress(Z_SYNC_FLUSH);
    is_unflushed_ = false;
    if (input_.empty()) is_flush_wanted_ = false;
  }

  void end_stream() {
    if (ending_ == Ending::failed && !makes_members_) {
      compress(Z_SYNC_FLUSH);
    } else if (state_.is_open || is_unflushed_ || !has_ended_a_member_) {
      end_member();
    }
    is_unflushed_ = false;
    state_.has_ended = true;
  }

  void end_member() {
    compress(Z_FINISH);
    made_ += trailer_for(state_.sum);
    has_ended_a_member_ = true;
    state_ = {};
    reset();
  }

  void begin_segment() {
    flush_now();
    state_.segment = {window(::deflateGetDictionary)};
    state_.segment_length = 0;
    reset();
  }

  void reset() {
    deflateReset(&stream_);
    const std::string& before = state_.segment.window;
    if (!before.empty()) deflateSetDictionary(&stream_, bytes_of(before), static_cast<uInt>(before.size()));
  }

  /// Gives zlib what has been gathered.
  void compress(int flush) {
    if (!std::exchange(state_.is_open, true)) {
      made_ += header();
      state_.sum = empty_sum();
    }
    const std::size_t before = made_.size();
    deflate_into(made_, state_.gathered, flush);
    add_to(state_.sum, state_.gathered);
    state_.segment_length += state_.gathered.size();
    if (is_saved_) {
      Segment& segment = state_.segment;
      segment.pieces.push_back({state_.gathered, flush});
      segment.output_check = crc_of(std::string_view{made_}.substr(before), segment.output_check);
    }
    state_.gathered.clear();
  }

  void deflate_into(std::string& output, std::string_view piece, int flush) {
    do {
      const std::size_t length = run(::deflate, piece, flush);
      output.append(buffer_.room().data(), length);
    } while (stream_.avail_out == 0 && result_ != Z_STREAM_END);
  }

  void compress_segment_again() {
    reset();
    std::string output;
    for (const SegmentPiece& piece : state_.segment.pieces) deflate_into(output, piece.bytes, piece.flush);
    if (crc_of(output, 0) != state_.segment.output_check) {
      throw SaveDoesNotFit{"it had another level, or another version of zlib"};
    }
  }

  static std::uint32_t crc_of(std::string_view bytes, std::uint32_t before) {
    return static_cast<std::uint32_t>(::crc32_z(before, bytes_of(bytes), bytes.size()));
  }

  /// As zlib writes it: RFC 1952, with no name or time, or RFC 1950.
  [[nodiscard]] std::string header() const {
    if (wrapper_ == Wrapper::none) return {};
    if (wrapper_ == Wrapper::zlib) {
      if (level_ < 2) return "\x78\x01";
      if (level_ == 6) return "\x78\x9C";
      return level_ < 6 ? "\x78\x5E" : "\x78\xDA";
    }
    const char slowest_or_not = level_ == Z_BEST_COMPRESSION ? '\2' : '\0';
    return {'\x1F', '\x8B', Z_DEFLATED, 0, 0, 0, 0, 0, level_ < 2 ? '\4' : slowest_or_not, '\3'};
  }

  int level_;
  bool flushes_each_;
  bool makes_members_ = false;  // and emits each as one element
  bool has_ended_a_member_ = false;
  bool is_unflushed_ = false;
  bool is_flush_wanted_ = false;
  MemberState state_;
  std::string made_;  // until it becomes the output
  Bytes output_;
};

}  // namespace

std::unique_ptr<Codec> make_compressor(const ZlibSettings& settings) {
  return std::make_unique<Compressor>(settings);
}

}  // namespace penstock::detail
