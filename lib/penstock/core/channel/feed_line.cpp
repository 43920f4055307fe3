#include <penstock/core/channel/feed_line.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/core/marks/acknowledgements.hpp>
#include <penstock/core/protocol/result.hpp>
#include <penstock/core/scheduler/island.hpp>

namespace penstock::detail {

FeedLine::Lock FeedLine::lock_if_undecided() {
  if (way_.load(std::memory_order_acquire) != Way::undecided) return {};
  Lock lock{mutex_};
  if (way_.load(std::memory_order_relaxed) != Way::undecided) lock.unlock();
  return lock;
}

// Under the lock, as the second end starts.
void FeedLine::decide(bool local) {
  if (local) {
    if (writer_ != nullptr && !edge_.closed()) edge_.start_writing(*writer_, nullptr);
    edge_.start_reading(*reading_stage_);
    if (writer_ != nullptr) edge_.demand(false);  // so that the writer is woken when the reader asks
    if (wake_reader_) reading_stage_->wake();
  } else {
    channel_ = make_channel();
    if (!foreign_) channel_->keep_within_a_run();
    if (edge_.closed()) channel_->close(edge_.failure());
    wake_writer_.wake();
    wake_reader_.wake();
  }
  wake_reader_ = {};
  if (!foreign_ || !news_) wake_writer_ = {};  // one that waits for the news waits for the outside
  way_.store(local ? Way::edge : Way::channel, std::memory_order_release);
}

void FeedLine::report_to(std::shared_ptr<Channel<void*>> news, void* token) {
  news_ = std::move(news);
  token_ = token;
}

void FeedLine::report() noexcept {
  const auto news = std::move(news_);
  if (!news) return;
  try {
    news->put(+token_);
  } catch (const std::bad_alloc&) {
    news->close(std::current_exception());
  }
  wake_writer_ = {};
}

void FeedLine::start_writing(const Context& context) {
  marking_writer_ = &const_cast<LinkBase&>(static_cast<const LinkBase&>(context));
  marking_writer_->add_feed(*this);
  for (const auto& source : marking_writer_->acknowledging_sources()) give_mark(source->probe());
  const Lock lock{mutex_};
  const Chain& chain = context.chain();
  writer_ = &context;
  writing_run_ = chain.run;
  if (reading_stage_ != nullptr) {
    foreign_ = writing_run_ != reading_run_;
    return decide(first_island_ == chain.island);
  }
  first_island_ = chain.island;
  if (!edge_.stopped()) wake_writer_ = foreign_ ? context.waker() : context.passive_waker();
}

Ack FeedLine::demand_afar(bool unasked) {
  const Lock lock = lock_if_undecided();
  return channel_ ? channel_->room(*writer_) : edge_.demand(unasked);
}

void FeedLine::give_mark(Mark mark) {
  if (is_closed_) return mark.pass();  // a barrier has taken its place
  if (!is_local()) mark.leave_run();
  Lock lock = lock_if_undecided();
  if (lock && !edge_.stopped()) return edge_.marks_.add(edge_.size_, std::move(mark));
  if (lock) lock.unlock();
  if (!channel_) return edge_.give_mark(std::move(mark));
  edge_.marks_.add(channel_->written(), std::move(mark));
  channel_->is_stopped() ? edge_.marks_.drop_all(channel_->cause()) : channel_->wake_reader();
}

void FeedLine::close(const std::exception_ptr& error) {
  if (marking_writer_ != nullptr && !is_closed_ && !error) {
    for (const auto& source : marking_writer_->acknowledging_sources()) give_mark(source->barrier());
  }
  is_closed_ = true;
  const Lock lock = lock_if_undecided();
  // Another run would take it for the real end.
  const bool cut_short =
      !error && writer_ != nullptr && reading_run_ != writing_run_ && writing_run_->cut_short();
  const std::exception_ptr ending = cut_short ? no_result(*writing_run_) : error;
  channel_ ? channel_->close(ending) : edge_.close(ending);
  if (lock) wake_reader_.wake();
}

void FeedLine::stop_writing() {
  Lock lock = lock_if_undecided();
  const bool ended = channel_ ? channel_->ending().has_value() : edge_.closed() || edge_.stopped();
  if (lock) lock.unlock();
  std::exception_ptr why = writer_ != nullptr ? writer_->chain().cause : nullptr;
  if (marking_writer_ != nullptr) {
    // The stage may go on, but the elements inside what has failed are lost.
    if (const std::exception_ptr failure = cause()) {
      for (const auto& source : marking_writer_->acknowledging_sources()) source->fail(failure);
    }
    std::exchange(marking_writer_, nullptr)->remove_feed(*this);
  }
  if (!why && !ended) why = failure<Aborted>("the stream that fed this substream has been stopped");
  close(why);
  lock = lock_if_undecided();
  if (!channel_) writer_ = nullptr;
  writer_gone_ = true;
}

std::exception_ptr FeedLine::cause() {
  const Lock lock = lock_if_undecided();
  return channel_ ? channel_->cause() : edge_.cause();
}

bool FeedLine::claim(FeedUse use) {
  FeedUse before = FeedUse::not_yet_run;
  return use_.compare_exchange_strong(before, use);
}

void FeedLine::read_in(const Run& run, std::shared_ptr<Ring> boundary) {
  const Lock lock{mutex_};
  reading_run_ = &run;
  if (news_) boundary_ = std::move(boundary);
  if (boundary_ && is_punctual_) boundary_->vouch_for_time();
  if (writer_ == nullptr) return;
  foreign_ = writing_run_ != &run;
  if (foreign_) wake_writer_ = wake_writer_.from_outside();  // waiting for another run is no deadlock
  first_island_ == Island::current() ? writer_->wake() : wake_writer_.wake();
}

void FeedLine::start_reading(Context& context) {
  const Lock lock{mutex_};
  const Island* const island = context.chain().island;
  reading_stage_ = &context;
  if (is_punctual_) context.chain().make_punctual();
  if (writer_ != nullptr || writer_gone_) return decide(writer_gone_ || first_island_ == island);
  first_island_ = island;
  wake_reader_ = foreign_ ? context.waker() : context.passive_waker();
}

void FeedLine::stop_reading(const std::exception_ptr& why) noexcept {
  const Lock lock = lock_if_undecided();
  channel_ ? channel_->stop(why) : edge_.stop(why);
  edge_.marks_.drop_all(why);
  if (lock) {
    reading_stage_ = nullptr;
    wake_reader_ = {};
    wake_writer_.wake();
  }
  report();
  wake_writer_ = {};
}

// It is asked under its island's lock, so it must not wait for a writer that is waking that island.
Supply FeedLine::supply() {
  if (way_.load(std::memory_order_acquire) == Way::undecided || foreign_) return {};
  if (!channel_) return edge_.supply();
  return {writer_gone_ || channel_->ending() ? nullptr : writer_, reader_wants_};
}

std::shared_ptr<FeedLine> FeedTicket::redeem() const {
  if (!line_->claim(FeedUse::run)) {
    throw Error{"a substream can be run only once (broadcast it to read it twice)"};
  }
  return line_->self_;
}

// One that goes with a cancelled stage or boundary counts as run, and cancelled at once.
void FeedTicket::give_up() noexcept {
  if (line_->tickets_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  const auto line = std::move(line_->self_);
  const FeedUse use = own_thread.discarding ? FeedUse::run : FeedUse::dropped;
  if (line->use() == FeedUse::not_yet_run && line->claim(use)) line->stop_reading(nullptr);
}

}  // namespace penstock::detail
