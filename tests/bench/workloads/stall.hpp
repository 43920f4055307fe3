#pragma once

#include <penstock/core/operator.hpp>

#include "workload.hpp"

namespace bench {

template <class T>
struct StallAfter : penstock::Stage<T, void> {
  explicit StallAfter(i64 count) : left(count) {}
  i64 left;
  penstock::Waker waiting = {};  // Holding one says that the stall is meant, and no deadlock.

  void start(penstock::Context& context) { waiting = context.waker(); }
  penstock::Ack ready(auto& /*next*/) const { return left > 0 ? penstock::Ack::more : penstock::Ack::pause; }
  penstock::Ack push(T&& /*element*/, auto& next) {
    --left;
    return ready(next);
  }
};

/// A sink that takes `count` elements, and then asks for no more.
template <class T>
auto stall_after(i64 count) {
  return penstock::sink::stage(StallAfter<T>{count});
}

}  // namespace bench
