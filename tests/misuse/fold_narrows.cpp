#include <penstock/penstock.hpp>

using namespace penstock;

// error: the start value is narrower
void misuse(Runtime& rt) { (source::single(0.5) | sink::fold(0, std::plus{})).run(rt).get(); }
