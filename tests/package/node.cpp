// A user's program that needs penstock::remote. It succeeds if a node can call itself.
#include <penstock/remote/node.hpp>
#include <penstock/runtime/runtime.hpp>

int main() {
  penstock::Runtime rt;
  const penstock::remote::Node node{rt, {.port = 0}};
  return node.list(node.address()).get().empty() ? 0 : 1;
}
