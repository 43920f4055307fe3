#pragma once

#include <penstock/graph/detail/outlets.hpp>

#include <utility>

namespace penstock::detail {

/// The end of a chain that fills one lane whether it is wanted or not, as a cycle has no other
/// demand to start from.
template <class T>
struct FeedBack : LaneWriter<T> {
  using LaneWriter<T>::LaneWriter;

  Ack ready(auto& next) {
    if (lane().stopped) return next.fail(lane().cause);
    return lane().full() ? Ack::pause : Ack::more;
  }
  Ack push(T&& element, auto& next) {
    lane().put(std::move(element));
    lane().leave();
    return ready(next);
  }

 private:
  Lane<T>& lane() { return this->outlets.template at<T>(0); }
};

}  // namespace penstock::detail
