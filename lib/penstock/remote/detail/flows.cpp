#include <penstock/remote/detail/flows.hpp>

#include <penstock/core/protocol/link_base.hpp>
#include <penstock/remote/errors.hpp>

namespace penstock::remote::detail {

/// The stage and its acknowledgements share it. When the last of them has gone, the peer is told so.
class Inflow::Receipt {
 public:
  explicit Receipt(std::shared_ptr<Stream> stream) : stream_(std::move(stream)) {
    stream_->promise_receipts();
  }
  Receipt(const Receipt&) = delete;
  Receipt& operator=(const Receipt&) = delete;
  ~Receipt() { stream_->send(Safe{safe_, true, safe_ < due ? loss : ""}); }

  void give(std::uint64_t count) { stream_->send(Safe{safe_ = count}); }

  std::uint64_t offered = 0;
  std::uint64_t due = 0;  ///< what has been read in all, once the stage has stopped
  std::string loss = "not all that it was sent has got safe";

 private:
  std::shared_ptr<Stream> stream_;
  std::uint64_t safe_ = 0;
};

std::function<void()> both(std::function<void()> first, std::function<void()> second) {
  if (!first || !second) return first ? first : second;
  return [first = std::move(first), second = std::move(second)] {
    first();
    second();
  };
}

void Inflow::start(std::shared_ptr<Stream> stream, const Context& context,
                   std::optional<Translation> adapter) {
  stream_ = std::move(stream);
  adapter_ = std::move(adapter);
  half_window_ = (stream_->window().elements + 1) / 2;
  context_ = &context;
  stream_->on_cut(context.passive_waker());
  if (take_batch() || ended_) context.wake();
}

void Inflow::stop(const std::exception_ptr& cause) {
  if (!stream_) return;
  if (receipt_ && !context_->is_saved()) receipt_->due = read_count_;
  if (receipt_ && cause) receipt_->loss = describe(cause).substr(0, longest_message);
  stream_->on_cut({});
  stream_->stop_receiving(cause);
}

void Inflow::ask() {
  if (!std::exchange(asked_, true)) stream_->grant({stream_->window().elements, stream_->window().bytes});
}

bool Inflow::take_batch() {
  if (ended_) return false;
  Stream::Arrival arrival = gathered_.empty() ? stream_->take(*context_) : Stream::Arrival{gathered_.pop()};
  heed_watch();
  if (stream_->cut()) arrival = {.ended = true, .failure = failure_of_cut()};
  ended_ = arrival.ended;
  failure_ = arrival.failure;
  begin_batch(std::move(arrival.batch));
  if (left_ == 0 && receipt_ && !context_->is_saved() &&
      std::exchange(marked_count_, read_count_) != read_count_) {
    context_->mark_soon();
  }
  return left_ > 0;
}

void Inflow::begin_batch(Data batch) {
  left_ = batch.count;
  batch_bytes_ = static_cast<std::uint32_t>(batch.elements.size());
  reader_ = Reader{std::move(batch.elements)};
}

void Inflow::heed_watch() {
  if (receipt_ || !stream_->is_watched()) return;
  receipt_ = std::make_shared<Receipt>(stream_);
  using penstock::detail::LinkBase;
  const_cast<LinkBase&>(static_cast<const LinkBase&>(*context_)).begin_acknowledging();
}

std::function<void()> Inflow::acknowledgement_of(std::uint64_t count) {
  if (stream_ && context_->is_saved()) heed_watch();  // it may have been paused since the start
  if (!receipt_ || std::exchange(receipt_->offered, count) == count) return {};
  return [receipt = receipt_, count] { receipt->give(count); };
}

Inflow::Gathered Inflow::gather() {
  Stream::Arrival arrival = stream_->take(*context_);
  for (; arrival.batch.count != 0; arrival = stream_->take(*context_))
    gathered_.push(std::move(arrival.batch));
  if (stream_->cut()) return {.failure = failure_of_cut()};
  std::uint64_t count = read_count_ + left_;
  for (std::size_t i = 0; i < gathered_.size(); ++i) count += gathered_[i].count;
  return {count, arrival.ended, arrival.failure};
}

bool Inflow::step_to_unread(std::uint64_t count) {
  if (left_ == 0 && !gathered_.empty()) begin_batch(gathered_.pop());
  if (left_ == 0 || read_count_ >= count) return false;
  --left_;
  ++read_count_;
  reader_.begin_element();
  return true;
}

std::exception_ptr Inflow::failure_of_cut() const {
  const std::exception_ptr cause = stream_->cause();
  return cause ? cause : std::make_exception_ptr(Cancelled{stream_->peer() + " cancelled the stream"});
}

Reader& Inflow::adapt_next() {
  std::string element;
  adapter_->apply(reader_, element);
  return adapted_ = Reader{Bytes{std::move(element)}};
}

void Inflow::give_back() {
  if (left_ == 0) {
    reader_.expect_end();
    read_.bytes += batch_bytes_;
  }
  if (read_.elements >= half_window_ || read_.bytes >= stream_->window().bytes / 2) {
    stream_->grant(std::exchange(read_, {}));
  }
}

void Inflow::throw_undecodable() const {
  throw Malformed{"cannot decode an element from " + stream_->peer() + ": " +
                  describe(std::current_exception())};
}

void Outflow::finish(const std::exception_ptr& failure, const Context& context) const {
  const bool cut_short = !failure && context.chain().run->cut_short();
  stream_->finish(cut_short
                      ? std::make_exception_ptr(Aborted{"the runtime shut down before the source had ended"})
                      : failure);
}

}  // namespace penstock::remote::detail
