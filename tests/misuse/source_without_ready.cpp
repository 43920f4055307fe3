#include <penstock/penstock.hpp>

using namespace penstock;

struct Ones : Stage<void, int> {
  Ack emit(auto& next) { return next.push(1); }
};

// error: which every source needs
void misuse(Runtime& rt) { (source::stage(Ones{}) | sink::ignore()).run(rt).get(); }
