#pragma once

// The stage that compression and decoding share: bytes go in, and come out a bounded step at a time.

#include <penstock/core/bytes.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/format/detail/saving.hpp>

#include <memory>
#include <optional>

namespace penstock::detail {

/// One run's stream of zlib or iconv.
class Codec {
 public:
  enum class Ending : unsigned char { complete, cut_short, failed };

  virtual ~Codec() = default;

  void feed(Bytes input) {
    input_ = std::move(input);
    busy_ = true;
  }
  void end(Ending ending) {
    ending_ = ending;
    busy_ = true;
  }
  /// Whether `step` has more to do.
  [[nodiscard]] bool busy() const { return busy_; }
  /// Does a bounded amount of work, and returns the output, which may be empty.
  virtual Bytes step() = 0;

  /// Whether all that it was fed is out, and a new codec could take the next input.
  [[nodiscard]] bool is_clear() const { return !busy_ && !keeps_input(); }
  /// Has it give out what it keeps, if it can.
  virtual void flush() {}
  /// The run may be killed, and begun again with input that this codec has never seen.
  virtual void expect_restarts() {}
  /// Its output goes to a file, to which a restarted run may add.
  void expect_a_file() { feeds_a_file_ = true; }
  /// Has it keep what `persist` needs.
  void expect_saves() { is_saved_ = true; }
  virtual void persist(Archive& archive) = 0;

 protected:
  [[nodiscard]] virtual bool keeps_input() const = 0;

  Bytes input_;
  std::optional<Ending> ending_;
  bool busy_ = false;
  bool is_saved_ = false;
  bool feeds_a_file_ = false;
};

/// `Settings` makes the codec, says whether that `decodes`, and names the `Failure` that it throws for bad
/// input.
template <ByteChunk In, class Settings>
class Coding : public Stage<In, Bytes> {
 public:
  explicit Coding(Settings settings) : settings_(std::move(settings)) {}

  void materialize(const Materializer& materializer) {
    feeds_a_file_ = materializer.downstream.leads_to == LeadsTo::file;
  }
  static LeadsTo leads_to(LeadsTo after) { return before_an_encoder(after); }
  void start(Context& context) {
    context_ = &context;
    if (!codec_) begin(context.is_saved());
    if (feeds_a_file_) codec_->expect_a_file();
  }
  Ack push(In&& chunk, auto& next) {
    if (fed_ == 0 && is_behind_acknowledgements(next.context())) codec_->expect_restarts();
    if (codec_->is_clear()) cleared_ = fed_;
    joins_ = joins_ || (cleared_ != fed_ && settings_.decodes());
    ++fed_;
    codec_->feed(to_bytes(std::move(chunk)));
    return ready(next);
  }
  void complete(auto& next) {
    codec_->end(break_.is_true_end(next.context()) ? Codec::Ending::complete : Codec::Ending::cut_short);
  }
  void fail(const std::exception_ptr& /*error*/, auto& /*next*/) { codec_->end(Codec::Ending::failed); }
  [[nodiscard]] bool holding() const { return codec_->busy(); }

  // Supervision is not asked: nothing after damage can be trusted.
  Ack ready(auto& next) try {
    while (holding()) {
      if (!next.wants() || !next.context().keep_going(0)) return Ack::pause;
      if (Bytes output = codec_->step(); !output.empty()) next.push(std::move(output));
      if (!next.context().keep_going()) return Ack::pause;
    }
    if (break_.take()) begin(true);
    return next.ready();
  } catch (const typename Settings::Failure&) {
    return next.fail(std::current_exception());
  }

  [[nodiscard]] bool joins_inputs() const { return joins_; }
  Clearance clearance(const Chain* /*from*/) {
    if (codec_->is_clear()) return {};
    flush();
    return [this, fed = fed_] { return cleared_ >= fed || codec_->is_clear(); };
  }

  void persist(Archive& archive) {
    if (!codec_) begin(true);
    if (feeds_a_file_ && archive.restoring()) codec_->expect_a_file();
    if (settings_.decodes()) {
      break_.persist(archive);
    } else if (!archive.replays() && !codec_->is_clear()) {
      flush();  // no sink will go back, so none may be left with output that only this run could finish
      archive.postpone();
    }
    codec_->persist(archive);
  }

 private:
  void begin(bool is_saved) {
    codec_ = settings_.make_codec();
    if (is_saved) codec_->expect_saves();
  }
  void flush() {
    if (settings_.decodes()) return;
    codec_->flush();
    context_->passive_waker().wake();
  }

  Settings settings_;
  std::unique_ptr<Codec> codec_;
  const Context* context_ = nullptr;
  InputBreak break_;
  std::uint64_t fed_ = 0;      // chunks
  std::uint64_t cleared_ = 0;  // of those, how many are all out
  bool joins_ = false;
  bool feeds_a_file_ = false;
};

template <class In, bool Aloud, class Settings>
auto needs(Generic<Coding, Settings>* /*stage*/) {
  PENSTOCK_NEED_BYTES("compression or format::decode", In)
  return Met{};
}

template <class Settings>
auto coding(const Label& label, Settings settings) {
  return flow::make<Coding, Settings>(label, std::move(settings));
}

}  // namespace penstock::detail
