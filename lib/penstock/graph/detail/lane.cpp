#include <penstock/graph/detail/lane.hpp>

namespace penstock::detail {

void AnyLane::place_end(Materializer& materializer) {
  if (place_) materializer.join(*place_, materializer.place);
  place_ = materializer.place;
}

void AnyLane::close(const std::exception_ptr& error) noexcept {
  if (std::exchange(closed, true)) return;
  failure = error;
  writer = nullptr;
  if (reader != nullptr) reader->wake();
}

void AnyLane::stop(const std::exception_ptr& why) noexcept {
  if (std::exchange(stopped, true)) return;
  cause = why;
  wanted = false;
  reader = nullptr;
  if (writer != nullptr) writer->wake();
}

}  // namespace penstock::detail
