#include <penstock/interop/actor_of.hpp>
#include <penstock/penstock.hpp>

using namespace penstock;

struct Reading {
  double value;
};

// error: a handler takes R& and then
caf::actor misuse(const Guard<Reading>& guard) {
  return actor_of(guard, [](Reading& last, auto x) { last.value = x; });
}
