#include <penstock/core/channel/feed_line.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/core/protocol/result.hpp>
#include <penstock/core/scheduler/island.hpp>

namespace penstock::detail {

void FeedLine::start_writing(const Context& context) {
  const std::lock_guard guard{mutex_};
  Chain& chain = context.chain();
  writer_ = {&chain, chain.island, foreign_ && !stopped_ ? context.waker() : context.passive_waker()};
  writing_run_ = chain.run;
  if (reader_.island == chain.island) local_ = true;
}

void FeedLine::close(const std::exception_ptr& error) {
  const Lock guard{*this};
  if (std::exchange(closed, true)) return;
  failure = error;
  if (!error && writer_.chain != nullptr && reading_run_ != writing_run_ && writing_run_->cut_short()) {
    failure = no_result(*writing_run_);  // another run would take it for the real end
  }
  wake(reader_);
}

void FeedLine::stop_writing() {
  const Lock guard{*this};
  const Chain* const chain = std::exchange(writer_, {}).chain;
  if (std::exchange(closed, true) || stopped_) return;
  failure = chain != nullptr && chain->cause
                ? chain->cause
                : std::make_exception_ptr(Aborted{"the stream that fed this substream has been stopped"});
  wake(reader_);
}

bool FeedLine::claim(FeedUse use) {
  FeedUse before = FeedUse::not_yet_run;
  return use_.compare_exchange_strong(before, use);
}

void FeedLine::read_in(const Run& run) {
  const std::lock_guard guard{mutex_};
  reading_run_ = &run;
  if (writing_run_ == nullptr) return;
  foreign_ = writing_run_ != &run;
  if (foreign_) writer_.waker = writer_.waker.from_outside();  // waiting for another run is no deadlock
  if (writer_.chain != nullptr && writer_.island == Island::current()) return writer_.chain->wake();
  writer_.waker.wake();
}

void FeedLine::start_reading(const Context& context) {
  const std::lock_guard guard{mutex_};
  Chain& chain = context.chain();
  reader_ = {&chain, chain.island, {}};
  if (writer_.island == chain.island) {
    local_ = true;
    return;
  }
  reader_.waker = foreign_ ? context.waker() : context.passive_waker();
  writer_.waker.wake();
}

void FeedLine::stop_reading(const std::exception_ptr& why) {
  const Lock guard{*this};
  stopped_ = true;
  cause = why;
  reader_ = {};
  wake(writer_);
  writer_.waker = {};
}

std::shared_ptr<FeedLine> FeedTicket::redeem() const {
  if (!line_->claim(FeedUse::run)) {
    throw Error{"a substream can be run only once (broadcast it to read it twice)"};
  }
  return line_->self_;
}

void FeedTicket::give_up() noexcept {
  if (line_->tickets_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  const auto line = std::move(line_->self_);
  if (line->use() == FeedUse::not_yet_run && line->claim(FeedUse::dropped)) line->stop_reading(nullptr);
}

}  // namespace penstock::detail
