#include <penstock/penstock.hpp>

using namespace penstock;

// error: cannot have a materialized value
void misuse(Runtime& rt) {
  (repeat(source::iota(1, 4) | flow::kill_switch(), 2) | sink::ignore()).run(rt).get();
}
