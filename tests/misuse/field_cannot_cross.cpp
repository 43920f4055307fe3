#include <penstock/penstock.hpp>
#include <penstock/remote/node.hpp>

using namespace penstock;

struct Hit {
  int status;
  std::string_view target;
};

// error: function for call
void misuse(Runtime& rt, remote::Node& node) {
  (node.source<Hit>(node.address(), "hits") | sink::ignore()).run(rt).get();
}
