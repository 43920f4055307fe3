#include <penstock/penstock.hpp>

using namespace penstock;

// error: cannot take the type of element that comes before it
void misuse(Runtime& rt) {
  (source::iota(1, 4) | flow::map([](const std::string& s) { return s.size(); }) | sink::ignore())
      .run(rt)
      .get();
}
