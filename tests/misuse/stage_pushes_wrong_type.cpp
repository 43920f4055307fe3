#include <penstock/penstock.hpp>

using namespace penstock;

struct Text : Stage<int, int> {
  Ack push(int x, auto& next) { return next.push(std::to_string(x)); }
};

// error: not its output type
void misuse(Runtime& rt) { (source::iota(1, 4) | flow::stage(Text{}) | sink::ignore()).run(rt).get(); }
