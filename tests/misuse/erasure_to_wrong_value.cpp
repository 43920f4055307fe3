#include <penstock/penstock.hpp>

using namespace penstock;

// error: the materialized value has another type
void misuse(Runtime& rt) {
  const Sink<int, Future<int>> all = sink::to_vector();
  (source::iota(1, 4) | all).run(rt).get();
}
