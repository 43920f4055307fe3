#include <penstock/penstock.hpp>

using namespace penstock;

struct Drop : Stage<int, void> {
  Ack push(int) { return Ack::more; }
};

// error: a stage needs `Ack push(In element, auto& next)`
void misuse(Runtime& rt) { (source::iota(1, 4) | sink::stage(Drop{})).run(rt).get(); }
