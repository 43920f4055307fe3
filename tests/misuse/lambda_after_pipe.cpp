#include <penstock/penstock.hpp>

using namespace penstock;

// error: a function is not an operator
void misuse(Runtime& rt) {
  (source::iota(1, 4) | [](auto x) { return x + 1; } | sink::ignore()).run(rt).get();
}
