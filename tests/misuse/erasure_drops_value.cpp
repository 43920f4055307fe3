#include <penstock/penstock.hpp>

using namespace penstock;

// error: this would drop a materialized value
void misuse(Runtime& rt) {
  const Source<int> numbers = source::iota(1, 4) | flow::kill_switch();
  (numbers | sink::ignore()).run(rt).get();
}
