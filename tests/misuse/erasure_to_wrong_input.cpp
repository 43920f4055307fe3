#include <penstock/penstock.hpp>

using namespace penstock;

// error: cannot take the input type that is named
void misuse(Runtime& rt) {
  const Flow<int, std::size_t> sizes = flow::map([](const std::string& s) { return s.size(); });
  (source::iota(1, 4) | sizes | sink::ignore()).run(rt).get();
}
