#include <penstock/penstock.hpp>

using namespace penstock;

// error: nothing can follow a sink
void misuse(Runtime& rt) { (source::iota(1, 4) | sink::ignore() | flow::take(2)).run(rt).get(); }
