#include <penstock/penstock.hpp>

using namespace penstock;

struct Pass : Stage<int, int> {
  Ack push(int x, auto& next) { return next.push(x); }
  void complete() {}
};

// error: write `complete(auto& next)`
void misuse(Runtime& rt) { (source::iota(1, 4) | flow::stage(Pass{}) | sink::ignore()).run(rt).get(); }
