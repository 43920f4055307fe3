#pragma once

#include <penstock/core/offer.hpp>
#include <penstock/core/scheduler/waiting.hpp>
#include <penstock/hot/hot_source.hpp>

#include <utility>

namespace penstock {

/// A hot source that any thread or stream can feed. A subscriber sees what comes after it joins, and
/// first as much of the past as `replay` and `replay_span` say. Unlike Rx's it has backpressure.
/// Copies are the same subject. When the last copy and the last of its sinks have gone, it fails as
/// `Aborted`.
///
///     [] {
///       Subject<int> subject{{.replay = 2}};
///       for (const int x : {1, 2, 3}) subject.push(x);
///       subject.complete();
///       return subject.source();
///     }()   // 2 3
///
/// Emits          each element to each subscriber, in one order
/// Backpressures  when the slowest subscriber is `buffer` elements behind
/// Completes      after what it has accepted, on `complete()` or when a subscriber's runtime shuts down
/// Holds          `buffer` + `replay` elements
/// Pekko          PubSub.sink, PubSub.source
/// Rx             PublishSubject, ReplaySubject
template <SharedElement T>
class Subject : public HotSource<T> {
 public:
  Subject() : Subject(HotOptions{}) {}
  explicit Subject(const HotOptions& options)
      : HotSource<T>(options),
        writer_(detail::producer_of(this->hub_,
                                    "the last handle of a subject is gone (call complete() first)")) {}

  /// Waits for room. Returns false if the subject has ended. A stage may not wait, so there this throws.
  bool push(T element) const {  // NOLINT(modernize-use-nodiscard): most producers end it themselves
    if (detail::in_a_stage()) [[unlikely]] {
      throw Error{"cannot call Subject::push inside a stage: it may wait (use its sink(), or try_push)"};
    }
    for (;;) {
      const detail::HubWrite written = this->hub_->write(element, nullptr);
      if (written != detail::HubWrite::full) return written == detail::HubWrite::done;
      this->hub_->wait_for_room();
    }
  }

  /// Never waits: an element for which there is no room is `dropped`.
  [[nodiscard]] Offer try_push(T element) const {
    const detail::HubWrite written = this->hub_->write(element, nullptr);
    if (written == detail::HubWrite::done) return Offer::accepted;
    return written == detail::HubWrite::full ? Offer::dropped : Offer::closed;
  }

  /// Feeds the subject from a stream, whose ending is its own and does not end the subject. Gives a
  /// `Future<void>`, which fails if the subject ends first.
  [[nodiscard]] auto sink(Where where = Where::current()) const {
    return detail::hub_sink({"Subject::sink", where}, writer_, detail::HubFeeder::one_of_many);
  }

  /// Completes the subscribers, after the elements that were accepted.
  void complete() const { this->hub_->close(nullptr); }
  /// Fails the subscribers, after the elements that were accepted.
  template <Throwable E>
  void fail(E error) const {
    this->hub_->close(detail::to_exception_ptr(std::move(error)));
  }

 private:
  std::shared_ptr<detail::Hub<T>> writer_;
};

/// A subject that always has a value, which a new subscriber gets first; unlike Rx's, even after the end.
///
///     [] {
///       BehaviorSubject<int> level{1};
///       level.push(2);
///       return level.source() | flow::take(1);
///     }()   // 2
///
/// Holds          `buffer` + 1 elements
/// Rx             BehaviorSubject
template <SharedElement T>
class BehaviorSubject : public Subject<T> {
 public:
  explicit BehaviorSubject(T first, std::optional<Count> buffer = {})
      : Subject<T>({.buffer = buffer, .replay = 1}) {
    this->hub_->write(first, nullptr);
  }

  [[nodiscard]] T value() const { return this->hub_->newest(); }
};

}  // namespace penstock
