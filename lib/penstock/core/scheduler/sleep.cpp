#include <penstock/core/operator.hpp>
#include <penstock/core/scheduler/engine.hpp>

namespace penstock {
namespace {

struct Sleep : Stage<void, Done> {
  TimePoint due;

  Ack ready(auto& next) const { return next.context().reached(due) ? Ack::stop : Ack::pause; }
};

struct Awake : Stage<Done, void> {
  static Ack push(Done /*never*/, auto& /*next*/) { return Ack::more; }
};

}  // namespace

Future<void> Engine::sleep(Duration time, Where where) {
  return (source::make<Sleep>({"sleep", where}, detail::later(clock().now(), time)) |
          sink::stage(Awake{}, where))
      .run(*this);
}

}  // namespace penstock
