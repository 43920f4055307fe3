#include <penstock/penstock.hpp>

using namespace penstock;

struct Last : Stage<int, int> {
  int last = 0;
  Ack push(int x, auto& next) { return next.push(last = x); }
  void on_complete(auto& next) { next.push(last); }
};

// error: a stage's hooks are
void misuse(Runtime& rt) { (source::iota(1, 4) | flow::stage(Last{}) | sink::ignore()).run(rt).get(); }
