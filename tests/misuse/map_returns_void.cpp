#include <penstock/penstock.hpp>

using namespace penstock;

// error: this function must return an element
void misuse(Runtime& rt) {
  (source::iota(1, 4) | flow::map([](int) {}) | sink::ignore()).run(rt).get();
}
