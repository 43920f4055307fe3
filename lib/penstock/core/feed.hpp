#pragma once

#include <penstock/core/channel/feed_line.hpp>
#include <penstock/core/operator.hpp>
#include <penstock/core/support/recycler.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <utility>

namespace penstock::detail {

/// The stage of a feed's source.
template <class T>
class FeedReader : public Stage<void, T> {
 public:
  static constexpr AtShutdown at_shutdown = AtShutdown::carry_on;
  static constexpr bool takes_arrivals = true;
  static constexpr bool relays = true;

  explicit FeedReader(const FeedTicket& ticket)
      : line(std::static_pointer_cast<FeedLineOf<T>>(ticket.redeem())) {}
  FeedReader(FeedReader&&) noexcept = default;
  ~FeedReader() {
    if (line) line->stop_reading(nullptr);  // matters if it never started
  }

  void start(Context& context) { line->start_reading(context); }
  void end(const std::exception_ptr& cause) { std::exchange(line, nullptr)->stop_reading(cause); }
  Ack ready(auto& next) { return line->read(next); }
  [[nodiscard]] Supply supply() const { return line->supply(); }

  std::shared_ptr<FeedLineOf<T>> line;
};

template <class T>
struct FeedPart : StagePart<false, true, Fixed<FeedReader<T>>, FeedTicket> {
  template <class In, class Next>
  auto build(Materializer& materializer, Next next, std::optional<NotUsed>& value) const {
    ++own_thread.feeds_read;
    Seam<T> rest = behind_seam<T>(next);
    std::shared_ptr<Ring> boundary = materializer.last_boundary;
    if (boundary && !boundary->carries(typeid(T))) boundary.reset();
    auto links = FeedPart::StagePart::template build<In>(materializer, std::move(rest), value);
    links.stage().line->read_in(materializer.run(), std::move(boundary));
    return links;
  }
};

/// The source of a `Feed`. It can be run once.
template <Element T>
using FeedSource = Blueprint<detail::FeedPart<T>>;

/// The way into a source that a stage pushes to, so that the stage can run `source | flow` in an
/// `Inner`, run `source | sink` beside itself, or emit the source. That may run in any island of
/// any run, and wakes the stage whenever `ready` has a new answer.
///
///     inner.open(context, feed.open() | flow);   // or `prepare` in `materialize`
///     feed.start(context);
///     ...
///     feed.push(std::move(element));
///     inner.forward(next);
///     return feed.ready();
///
/// It holds one element, or 64 when the source runs in another island. A copy is
/// not open.
template <Element T>
class Feed {
 public:
  Feed() = default;
  Feed(const Feed& /*other*/) {}
  Feed(Feed&&) noexcept = default;
  Feed& operator=(const Feed& from) { return *this = Feed(from); }
  Feed& operator=(Feed&& from) noexcept {
    Feed other(std::move(from));
    std::swap(line_, other.line_);
    return *this;
  }
  ~Feed() { reset(); }

  /// Lets go of the source it had, and makes a new one.
  [[nodiscard]] FeedSource<T> open(const Label& label = {"a substream"}) {
    reset();
    line_ = std::allocate_shared<detail::FeedLineOf<T>>(detail::Recycling<detail::FeedLineOf<T>>{});
    return FeedSource<T>{{detail::stage_part<false, true, detail::Fixed<detail::FeedReader<T>>>(
        label, detail::FeedTicket{line_})}};
  }
  /// After each `open`, once the stage has started.
  void start(const Context& context) { line_->start_writing(context); }
  [[nodiscard]] bool is_open() const { return line_ != nullptr; }

  // The rest need it to be open.

  /// `more` once the source is asked for an element, and `stop` once it has been cancelled.
  [[nodiscard]] PENSTOCK_INLINE Ack ready() { return line_->demand(false); }
  /// As `ready`, but `more` whenever an element would fit, asked for or not.
  [[nodiscard]] PENSTOCK_INLINE Ack room() { return line_->demand(true); }

  /// Gives an element, and returns whether the source wants another. If it has been cancelled meanwhile, the
  /// element stays for `take_unread`.
  bool push(const T& element) { return push(T(element)); }
  PENSTOCK_INLINE bool push(T&& element) { return line_->push(std::move(element)); }

  /// Ends the source after what is queued. Null completes it. The first call counts.
  void close(const std::exception_ptr& error) { line_->close(error); }

  /// Why the source was cancelled; null if nothing went wrong.
  [[nodiscard]] std::exception_ptr cause() const { return line_->cause(); }
  /// Whether the source has been run, or was destroyed without that. A change wakes the stage.
  [[nodiscard]] FeedUse use() const { return line_->use(); }

  /// What outlasts `reset`, and says as `use` does what has become of the source.
  [[nodiscard]] std::shared_ptr<detail::FeedLine> line() const { return line_; }

  /// Takes back the elements that the source has not emitted.
  [[nodiscard]] Fifo<T> take_unread() { return line_->take_unread(); }

  /// Lets go of the source. Unless it was closed it fails, with the cause for which the stage is
  /// being stopped or else as `Aborted`.
  void reset() {
    if (line_) std::exchange(line_, nullptr)->stop_writing();
  }

 private:
  std::shared_ptr<detail::FeedLineOf<T>> line_;
};

}  // namespace penstock::detail
