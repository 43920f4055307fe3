#include <penstock/penstock.hpp>

using namespace penstock;

// error: it has no source
void misuse(Runtime& rt) { (flow::take(2) | sink::ignore()).run(rt).get(); }
