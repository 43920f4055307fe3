#include <penstock/interop/actor_of.hpp>
#include <penstock/penstock.hpp>

using namespace penstock;

struct Reading {
  double value;
};

// error: CAF cannot send this type
caf::actor misuse(const Guard<int>& guard) {
  return actor_of(guard, [](int&, Reading reading) { return reading; });
}
