#pragma once

// The stage that compression and decoding share: bytes go in, and come out a bounded step at a time.

#include <penstock/core/bytes.hpp>
#include <penstock/core/operator.hpp>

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

 protected:
  Bytes input_;
  std::optional<Ending> ending_;
  bool busy_ = false;
};

/// `Settings` makes the codec, and names the `Failure` that it throws for bad input.
template <ByteChunk In, class Settings>
struct Coding : Stage<In, Bytes> {
  Settings settings;
  std::unique_ptr<Codec> codec{};

  void start(Context& /*context*/) { codec = settings.make_codec(); }
  Ack push(In&& chunk, auto& next) {
    codec->feed(to_bytes(std::move(chunk)));
    return ready(next);
  }
  void complete(auto& next) {
    const bool cut_short = next.context().chain().run->cut_short();
    codec->end(cut_short ? Codec::Ending::cut_short : Codec::Ending::complete);
  }
  void fail(const std::exception_ptr& /*error*/, auto& /*next*/) { codec->end(Codec::Ending::failed); }
  [[nodiscard]] bool holding() const { return codec->busy(); }

  // Supervision is not asked: nothing after damage can be trusted.
  Ack ready(auto& next) try {
    while (holding()) {
      if (!next.wants() || !next.context().keep_going(0)) return Ack::pause;
      if (Bytes output = codec->step(); !output.empty()) next.push(std::move(output));
      if (!next.context().keep_going()) return Ack::pause;
    }
    return next.ready();
  } catch (const typename Settings::Failure&) {
    return next.fail(std::current_exception());
  }
};

template <class Settings>
auto coding(const Label& label, Settings settings) {
  return flow::make<Coding, Settings>(label, std::move(settings));
}

}  // namespace penstock::detail
