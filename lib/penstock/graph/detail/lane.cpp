#include <penstock/graph/detail/lane.hpp>

namespace penstock::detail {

void AnyLane::place_end(Materializer& materializer) {
  if (place_) materializer.join(*place_, materializer.place);
  place_ = materializer.place;
}

bool AnyLane::hand_over() noexcept {
  if (slot != Slot::offered) return wanted();
  if (state == Reader::asked && input != nullptr) {
    input->cut_in();
  } else if (is_waiting()) {
    const Entered entered;
    emit();
  }
  if (full()) leave();
  return wanted();
}

void AnyLane::leave() noexcept {
  slot = Slot::full;
  if (state != Reader::asked && state != Reader::standing) return;
  state = Reader::away;
  reader->hurry();
}

void AnyLane::refused(Ack answer) noexcept {
  state = Reader::away;
  if (answer != Ack::stop) return;
  Chain& chain = *reader;
  stop(chain.cause);
  chain.wake();
}

void AnyLane::close(const std::exception_ptr& error) noexcept {
  if (std::exchange(closed, true)) return;
  failure = error;
  writer = nullptr;
  if (reader != nullptr) reader->wake();
}

void AnyLane::start_reading(const std::shared_ptr<AnyLane>& lane, Chain& chain) {
  lane->reader = &chain;
  lane->input = dynamic_cast<LaneFed*>(&chain);
  if (lane->input != nullptr) lane->input->lane = lane;
}

bool AnyLane::pull() noexcept {
  if (state != Reader::asked && writer != nullptr) {
    state = Reader::pulling;
    writer->hurry();
    if (state != Reader::pulling) return false;
  }
  state = Reader::asked;
  return true;
}

void AnyLane::rest(bool wants) noexcept {
  if (!wants) {
    state = Reader::away;
  } else if (state == Reader::asked && reader->depth == 0 && writer != nullptr && writer->depth == 0) {
    state = Reader::standing;  // an inner chain may emit only while it is polled
  }
}

void AnyLane::stop(const std::exception_ptr& why) noexcept {
  if (std::exchange(stopped, true)) return;
  cause = why;
  state = Reader::away;
  reader = nullptr;
  input = nullptr;
  if (writer != nullptr) writer->wake();
}

}  // namespace penstock::detail
