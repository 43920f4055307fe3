// The steps that workloads are made of. They compute what the peers' steps do.
#pragma once

#include <penstock/penstock.hpp>

#include "workload.hpp"

namespace bench {

inline auto numbers(i64 count) { return penstock::source::iota<i64>(0, count); }
inline auto mixed() {
  return penstock::flow::map([](i64 x) { return peer::mix(x); });
}
inline auto kept() {
  return penstock::flow::filter([](i64 x) { return peer::keep(x); });
}
inline auto incremented() {
  return penstock::flow::map([](i64 x) { return peer::add(x, 1); });
}
inline auto sum() {
  return penstock::sink::fold(i64{0}, [](i64 total, i64 x) { return peer::add(total, x); });
}

/// What `numbers(count) | mixed() | sum()` should give.
inline i64 sum_of_mixed(i64 count) {
  i64 total = 0;
  for (i64 i = 0; i < count; ++i) total = peer::add(total, peer::mix(i));
  return total;
}

}  // namespace bench
