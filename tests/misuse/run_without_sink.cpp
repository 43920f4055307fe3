#include <penstock/penstock.hpp>

using namespace penstock;

// error: it has no sink
void misuse(Runtime& rt) { (source::iota(1, 4) | flow::take(2)).run(rt).get(); }
