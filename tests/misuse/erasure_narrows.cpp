#include <penstock/penstock.hpp>

using namespace penstock;

// error: emit another type than the one named
void misuse(Runtime& rt) {
  const Source<int> numbers = source::single(0.5);
  (numbers | sink::ignore()).run(rt).get();
}
