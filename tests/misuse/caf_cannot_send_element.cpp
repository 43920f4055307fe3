#include <penstock/interop/actor_sink.hpp>
#include <penstock/penstock.hpp>

using namespace penstock;

struct Reading {
  double value;
};

// error: CAF cannot send this type
void misuse(Runtime& rt, const caf::actor& actor) {
  (source::single(Reading{}) | sink::actor(actor)).run(rt);
}
