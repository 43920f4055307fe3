#pragma once

#include <penstock/core/fifo.hpp>
#include <penstock/core/marks/mark_queue.hpp>
#include <penstock/core/materializer.hpp>
#include <penstock/core/protocol/hosted_chain.hpp>

#include <cstdint>
#include <exception>
#include <optional>
#include <utility>

// The way from one chain of an island to another. Its writer pushes straight into the reader's chain whenever
// that wants an element and may be entered. Else the element waits, and the reader is woken.

namespace penstock::detail {

/// What the edges of one stage add up to, so that it need not look at each. Stopped ones do not count.
struct EdgeTally {
  /// Wakes the stage if it waits for a change.
  void changed() {
    if (waits) [[unlikely]] {
      waits = false;
      writer->wake();
    }
  }

  const Context* writer = nullptr;
  std::uint32_t open = 0;

  std::uint32_t full = 0;
  bool waits = false;
};

/// An edge, as far as it does not depend on the type of its elements.
class AnyEdge {
 public:
  AnyEdge(const AnyEdge&) = delete;
  AnyEdge& operator=(const AnyEdge&) = delete;
  virtual ~AnyEdge() = default;

  /// Both ends call it as they are built, which makes their places one island.
  void place_end(Materializer& materializer, bool writes);

  /// Whether it is empty, and the reader's chain has asked for an element.
  [[nodiscard]] bool wanted() const { return wanted_; }
  [[nodiscard]] bool full() const { return size_ != 0; }
  [[nodiscard]] bool closed() const { return closed_; }
  [[nodiscard]] bool stopped() const { return stopped_; }
  [[nodiscard]] const std::exception_ptr& failure() const { return failure_; }  ///< once closed
  [[nodiscard]] const std::exception_ptr& cause() const { return cause_; }      ///< once stopped

  // For the writer.

  /// `shared` is null if the stage goes by `demand`.
  void start_writing(const Context& context, EdgeTally* shared);
  /// `more` if an element is wanted, or with `unasked` if none waits. The stage is woken when `pause`
  /// changes.
  PENSTOCK_INLINE Ack demand(bool unasked) {
    if (wanted_) return Ack::more;
    if (stopped_) return Ack::stop;
    if (unasked && !full()) return Ack::more;
    tally_->waits = tally_->writer != nullptr;
    return Ack::pause;
  }
  /// The mark follows the elements that it has been given.
  void give_mark(Mark mark);
  /// Undoes `start_writing` with no shared tally, so that another stage can be its writer.
  void forget_writer() {
    if (tally_ == &own_tally_) own_tally_ = {};
  }
  /// No more will be given. The reader is told after the elements that wait.
  void close(const std::exception_ptr& error) noexcept;

  // For the reader.

  void start_reading(Context& context);
  /// Tells the writer of new demand without asking the reader's links. False if they have to be asked.
  PENSTOCK_INLINE bool want_again() {
    if (!likely(!full() && !closed_)) return false;
    wanted_ = true;
    tally_->changed();
    return true;
  }
  /// No more will be taken.
  void stop(const std::exception_ptr& why) noexcept;
  [[nodiscard]] Supply supply() const { return {tally_->writer, wanted_, true}; }

 protected:
  AnyEdge() = default;

  /// The reader's chain has answered an element with `stop`.
  virtual void reader_refused() noexcept {}

  PENSTOCK_INLINE void want(bool wants) {
    if (!std::exchange(wanted_, wants) && wants) tally_->changed();
  }
  /// Acts on what the reader's chain has answered to the writer's push.
  PENSTOCK_INLINE bool heed(Ack answer) {
    if (answer == Ack::more) [[likely]] {
      return true;
    }
    wanted_ = false;
    if (!likely(answer == Ack::pause)) refused();
    return false;
  }
  /// While a hosted chain runs its host is on the stack, so that link stands for all of them.
  void find_door();
  void added() noexcept;
  void removed() noexcept;

  LinkBase* reader_ = nullptr;
  Chain* door_chain_ = nullptr;
  LinkBase* door_ = nullptr;  // null if its chain emits only when it is polled
  MarkQueue marks_;
  std::uint64_t taken_ = 0;  // of the elements that have waited
  bool wanted_ = false;

 private:
  friend class FeedLine;

  void refused() noexcept;

  bool closed_ = false;
  bool stopped_ = false;
  std::size_t size_ = 0;
  EdgeTally* tally_ = &own_tally_;
  EdgeTally own_tally_;
  std::exception_ptr failure_;
  std::exception_ptr cause_;
  std::optional<Materializer::Place> place_;
};

/// Completes or fails a source whose elements come from another chain of its run.
Ack end_as_writer(const std::exception_ptr& failure, auto& next) {
  Chain& chain = next.context().chain();
  if (chain.run->cut_short()) chain.mark_cut_short();
  return next.fail(failure);
}

template <class T>
class Edge : public AnyEdge {
 public:
  /// Pushes the element down the reader's chain, or leaves it waiting. Returns `wanted()`.
  PENSTOCK_INLINE bool give(T&& element) {
    Ack answer = Ack::more;
    const auto push = [&]() PENSTOCK_INLINE_LAMBDA { answer = exit_->push(std::move(element)); };
    if (likely(wanted_) && likely(door_ != nullptr) && Entry::through(*door_, *door_chain_, push)) {
      return heed(answer);
    }
    put(std::move(element));
    return false;
  }
  /// The same for a chain that its island drives, and whose `Links` after the reader are known. If it has
  /// stopped, `make()` is not called for an element.
  template <class Links>
  PENSTOCK_INLINE bool give_to(auto make) {
    // Only by an entry could the writer have been called from that chain.
    if (likely(wanted_) && (likely(!Entry::is_inside()) || reader_->chain().active == Chain::no_bit)) {
      return heed(static_cast<Boxed<T, Links>*>(exit_)->links().push(make()));
    }
    if (!stopped()) put(make());
    return false;
  }

  [[gnu::noinline]] void put(Passed<T> element) {
    full() ? rest_.push(std::move(element)) : void(first_.emplace(std::move(element)));
    added();
  }
  /// Takes the oldest element that waits.
  T pop() {
    T element = first_ ? T(std::move(*first_)) : rest_.pop();
    first_.reset();
    removed();
    return element;
  }

  /// For the `ready` of the reader, which a `Seam` follows. Returns whether it has closed, and all is read.
  bool emit_elements(auto& next) {
    if (stopped()) return false;
    exit_ = next.link().next().get();
    find_door();
    marks_.pass_on(taken_, next.context());
    while (full() && next.wants()) {
      next.push(pop());
      if (!next.context().keep_going()) break;
    }
    marks_.pass_on(taken_, next.context());
    want(next.wants() && !full() && !stopped());
    return closed() && !full();
  }

  void persist(Archive& archive) {
    const auto each = [&](auto save) {
      if (first_) save(*first_);
      for (std::size_t i = 0; i < rest_.size(); ++i) save(rest_[i]);
    };
    archive.elements<T>(each, [&](T&& element) { put(std::move(element)); });
  }

 private:
  AnyLinkOf<T>* exit_ = nullptr;
  std::optional<T> first_;  // one element, which is all that most ever hold, needs no more memory
  Fifo<T> rest_;
};

}  // namespace penstock::detail
