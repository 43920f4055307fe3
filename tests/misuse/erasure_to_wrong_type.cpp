#include <penstock/penstock.hpp>

using namespace penstock;

// error: emit another type than the one named
void misuse(Runtime& rt) {
  const Source<std::string> words = source::iota(1, 4);
  (words | sink::ignore()).run(rt).get();
}
