#include <penstock/penstock.hpp>

using namespace penstock;

// error: cannot have a materialized value
void misuse(Runtime& rt) { (retry(source::iota(1, 4) | flow::kill_switch()) | sink::ignore()).run(rt).get(); }
