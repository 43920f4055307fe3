#include <penstock/penstock.hpp>

using namespace penstock;

struct Pass : Stage<int, int> {
  void push(int x, auto& next) { next.push(x); }
};

// error: a stage needs `Ack push(In element, auto& next)`
void misuse(Runtime& rt) { (source::iota(1, 4) | flow::stage(Pass{}) | sink::ignore()).run(rt).get(); }
