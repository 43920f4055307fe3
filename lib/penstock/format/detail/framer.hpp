#pragma once

#include <penstock/core/bytes.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/format/detail/saving.hpp>
#include <penstock/format/detail/write_bytes.hpp>
#include <penstock/format/framing_error.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace penstock::detail {

/// The base of a rule that says where frames end. A raw frame includes what marks it. A rule has:
///
///     size_t find_end(held, fresh);     // how many of `fresh` finish the frame that `held` began, or npos
///     bool   unwrap(Bytes& frame);      // makes a raw frame its payload; false passes over it
///     bool   unwrap_last(Bytes& frame); // the same for what is left at the end, if only nothing
///
/// Each throws `FramingError` with the rest of a sentence whose subject is the frame.
struct FrameRule {
  static constexpr std::size_t npos = std::string_view::npos;
  static constexpr const char* noun = "frame";
  /// Whether the next frame can be found after a bad one.
  static constexpr bool recovers = true;

  /// `overhead` is the most that a raw frame is longer than its payload.
  FrameRule(Count max, std::size_t overhead);

  /// How many of the last bytes held `find_end` looks at.
  static std::size_t lookback() { return 0; }
  /// Only for what it knows between frames, as a frame that was begun is read again.
  static void persist(Archive& /*archive*/) {}
  /// The next byte begins a stream.
  static void begin_anew() {}
  void check_length(std::size_t length) const {
    if (length > max_length) [[unlikely]]
      throw_too_long();
  }
  [[noreturn]] void throw_too_long() const;
  /// Refuses anything but an empty `rest`.
  static bool unwrap_last(const Bytes& rest);

  std::size_t max_length;
  std::size_t max_raw_length;
};

/// A rule's `error` as a whole sentence.
std::exception_ptr name_frame(const char* noun, std::uint64_t number, const FramingError& error);

/// Cuts chunks into frames. Only a frame that spans chunks is copied.
template <ByteChunk In, class Rule>
class Framer : public Stage<In, Bytes> {
 public:
  explicit Framer(Rule rule) : rule_(std::move(rule)) {}

  Ack push(In&& chunk, auto& next) {
    chunk_ = to_bytes(std::move(chunk));
    joins_ = joins_ || is_within_frame();
    return ready(next);
  }

  // What is left when shutdown cut the source short is only the start of a frame.
  void complete(auto& next) { last_due_ = break_.is_true_end(next.context()); }
  [[nodiscard]] bool holding() const { return !chunk_.empty() || last_due_; }
  [[nodiscard]] std::size_t backlog() const {
    return !chunk_.empty() || is_within_frame() ? unknown_backlog : 0;
  }
  [[nodiscard]] bool joins_inputs() const { return joins_; }

  void persist(Archive& archive) {
    persist_unread(archive, held_, chunk_);
    archive(count_, skipping_);
    rule_.persist(archive);
    break_.persist(archive);
  }

  Ack ready(auto& next) {
    while (holding()) {
      if (!next.wants() || !next.context().keep_going(0)) return Ack::pause;
      try {
        if (chunk_.empty()) {
          emit_last(next);
        } else if (skipping_ || !held_.empty() || !emit_whole_frames(next)) {
          emit_spanning_frame(next);
        }
      } catch (const FramingError& fault) {
        const std::exception_ptr error = name_frame(Rule::noun, ++count_, fault);
        if (!Rule::recovers || next.context().supervise(error) == Directive::stop) return next.fail(error);
      }
    }
    chunk_ = {};
    if (break_.take()) [[unlikely]]
      begin_anew();
    return next.ready();
  }

 private:
  [[nodiscard]] bool is_within_frame() const { return !held_.empty() || skipping_; }

  /// Returns false if it stopped at a frame that does not end in this chunk.
  bool emit_whole_frames(auto& next) {
    // The loop keeps its place in a local, which the compiler can hold in registers.
    struct Place {
      Bytes& chunk;
      std::string_view rest = chunk;
      ~Place() { chunk.remove_prefix(chunk.size() - rest.size()); }
    } place{chunk_};
    const Bytes::Slicer slicer{chunk_};
    Budget& budget = *next.context().chain().budget;
    for (std::uint32_t steps = 1;; ++steps) {
      const std::size_t length = rule_.find_end({}, place.rest);
      if (length == Rule::npos) {
        budget.spend(steps);
        scanned_ = true;
        return false;
      }
      Bytes frame = slicer.share({place.rest.data(), length});
      place.rest.remove_prefix(length);
      emit(frame, next);
      if (!next.wants() || place.rest.empty() || budget.interrupted()) [[unlikely]] {
        budget.spend(steps);
        return true;
      }
      if (steps >= budget.stride()) [[unlikely]]
        budget.spend(std::exchange(steps, 0));
    }
  }

  [[gnu::noinline]] void emit_spanning_frame(auto& next) {
    const std::size_t length =
        std::exchange(scanned_, false) ? Rule::npos : rule_.find_end(held_, chunk_.view());
    const bool ends = length != Rule::npos;
    const std::string_view part = chunk_.view().substr(0, length);
    chunk_.remove_prefix(part.size());
    if (skipping_ || held_.size() + part.size() > rule_.max_raw_length) return skip(part, ends);
    held_.append(part);
    if (!ends) return;
    Bytes frame = take_held();
    emit(frame, next);
  }

  /// Passes over part of a frame that is too long, and reports the frame once.
  void skip(std::string_view part, bool ends) {
    const std::size_t keep = ends ? 0 : rule_.lookback();
    held_.append(part.substr(part.size() - std::min(keep, part.size())));
    held_.erase(0, held_.size() - std::min(keep, held_.size()));
    if (!std::exchange(skipping_, !ends)) rule_.throw_too_long();
  }

  PENSTOCK_INLINE void emit(Bytes& frame, auto& next) {
    if (frame.size() > rule_.max_raw_length) [[unlikely]]
      rule_.throw_too_long();
    if (!rule_.unwrap(frame)) return;
    ++count_;
    next.push(std::move(frame));
  }

  void emit_last(auto& next) {
    last_due_ = false;
    if (break_.take()) begin_anew();
    Bytes frame = take_held();
    if (!std::exchange(skipping_, false) && rule_.unwrap_last(frame)) next.push(std::move(frame));
  }

  void begin_anew() {
    held_.clear();
    skipping_ = false;
    rule_.begin_anew();
  }

  Bytes take_held() {
    Bytes frame = copy_bytes(held_);
    held_.clear();
    return frame;
  }

  Rule rule_;
  Bytes chunk_;       // what has not been looked at
  std::string held_;  // the start of a frame, from earlier chunks
  std::uint64_t count_ = 0;
  InputBreak break_;
  bool scanned_ = false;  // the rule has seen the chunk, and found no end in it
  bool skipping_ = false;
  bool joins_ = false;
  bool last_due_ = false;
};

template <class In, bool Aloud, class Rule>
auto needs(Generic<Framer, Rule>* /*stage*/) {
  PENSTOCK_NEED_BYTES("framing or a format of lines", In)
  return Met{};
}

/// Makes a chunk of each message.
template <ByteChunk In, class Encode>
struct FrameEncoder : Stage<In, Bytes> {
  static constexpr bool stateless = true;

  Encode encode;
  Ack push(In&& message, auto& next) { return next.push(encode(std::string_view{message})); }
};

template <class In, bool Aloud, class Encode>
auto needs(Generic<FrameEncoder, Encode>* /*stage*/) {
  PENSTOCK_NEED_BYTES("an encoder of frames", In)
  return Met{};
}

}  // namespace penstock::detail
