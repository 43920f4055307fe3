#include <penstock/core/protocol/edge.hpp>

#include <penstock/core/blueprint/observer.hpp>

namespace penstock::detail {

void AnyEdge::place_end(Materializer& materializer, bool writes) {
  if (place_) materializer.join(*place_, materializer.place);
  place_ = materializer.place;
  if (BuildObserver* const observer = materializer.observer()) observer->at_edge(materializer, this, writes);
}

void AnyEdge::start_writing(const Context& context, EdgeTally* shared) {
  own_tally_ = {};
  if (shared != nullptr) tally_ = shared;
  tally_->writer = &context;
  if (stopped_) return;
  ++tally_->open;

  tally_->full += full() ? 1 : 0;
}

void AnyEdge::give_mark(Mark mark) {
  if (stopped_) return mark.drop(cause_);
  if (reader_ != nullptr && (!full() || mark.kind() == Mark::Kind::probe))
    return reader_->take_mark(std::move(mark), nullptr);
  marks_.add(taken_ + size_, std::move(mark));
}

void AnyEdge::close(const std::exception_ptr& error) noexcept {
  if (std::exchange(closed_, true)) return;
  failure_ = error;
  own_tally_ = {};
  tally_ = &own_tally_;
  if (reader_ != nullptr) reader_->wake();
}

void AnyEdge::start_reading(Context& context) {
  reader_ = &static_cast<LinkBase&>(context);
  if (context.chain().depth != 0) static_cast<HostedChain&>(context.chain()).edge = this;
}

void AnyEdge::stop(const std::exception_ptr& why) noexcept {
  if (stopped_) return;
  wanted_ = false;
  stopped_ = true;
  cause_ = why;
  marks_.drop_all(why);
  --tally_->open;
  tally_->full -= full() ? 1 : 0;
  if (const LinkBase* const reader = std::exchange(reader_, nullptr); reader && reader->chain().depth != 0) {
    static_cast<HostedChain&>(reader->chain()).edge = nullptr;
  }
  if (tally_->writer != nullptr) tally_->writer->wake();
}

void AnyEdge::find_door() {
  Chain& chain = reader_->chain();
  door_ = chain.depth == 0 ? reader_ : static_cast<HostedChain&>(chain).gate;
  door_chain_ = chain.depth == 0 ? &chain : chain.host();
}

void AnyEdge::refused() noexcept {
  Chain& chain = reader_->chain();
  stop(chain.cause);
  chain.wake();
  reader_refused();
}

void AnyEdge::added() noexcept {
  if (size_++ != 0 || stopped_) return;
  wanted_ = false;
  ++tally_->full;
  if (reader_ != nullptr) reader_->wake();
}

void AnyEdge::removed() noexcept {
  ++taken_;
  if (--size_ != 0 || stopped_) return;
  --tally_->full;
  tally_->changed();
}

}  // namespace penstock::detail
