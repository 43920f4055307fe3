#include <penstock/penstock.hpp>

using namespace penstock;

// error: so it cannot be mutable
void misuse(Runtime& rt) {
  auto count = [seen = 0](int /*x*/) mutable { return ++seen; };
  (source::iota(1, 4) | flow::map_parallel(2, count) | sink::ignore()).run(rt).get();
}
