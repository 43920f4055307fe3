#include <penstock/penstock.hpp>

using namespace penstock;

// error: a source cannot follow anything
void misuse(Runtime& rt) { (source::iota(1, 4) | source::single(4) | sink::ignore()).run(rt).get(); }
