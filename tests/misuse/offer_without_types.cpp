#include <penstock/penstock.hpp>
#include <penstock/remote/node.hpp>

using namespace penstock;

// error: offer takes a source, a Flow<In, Out>
void misuse(remote::Node& node) { node.offer("first", flow::take(1)); }
