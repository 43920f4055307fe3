#include <penstock/penstock.hpp>
#include <penstock/remote/node.hpp>

using namespace penstock;

// error: to place a stage, name its types
void misuse(Runtime& rt, remote::Node& node) {
  (source::iota(1, 4) | node.place("first", flow::take(1)) | sink::ignore()).run(rt).get();
}
