#include <penstock/penstock.hpp>

using namespace penstock;

struct Pass : Stage<int, int> {
  void start() {}
  Ack push(int x, auto& next) { return next.push(x); }
};

// error: `start(Context&)`
void misuse(Runtime& rt) { (source::iota(1, 4) | flow::stage(Pass{}) | sink::ignore()).run(rt).get(); }
