#include <penstock/inspect/draw.hpp>

#include <penstock/core/scheduler/engine.hpp>
#include <penstock/runtime/system_clock.hpp>

namespace penstock::detail::survey {
namespace {

struct NoExecutor final : Executor {
  Actor& spawn(Job& /*job*/) override { refuse(); }
  void spawn_detached(std::function<void()> /*body*/) override { refuse(); }
  [[nodiscard]] bool has_backlog() const override { return false; }

  [[noreturn]] static void refuse() { throw Error{"a blueprint that is being drawn cannot start any work"}; }
};

struct DrawingBoard final : Engine {
  DrawingBoard() : Engine(std::make_unique<NoExecutor>(), std::make_unique<SystemClock>()) {}
};

}  // namespace

inspect::Diagram draw(const std::function<void(Materializer&)>& sketch) {
  DrawingBoard board;
  const auto surveyor = std::make_shared<Surveyor>(Plan{.admit = Admit::harmless});
  Materializer materializer{board};
  materializer.run().cancel();  // so that its futures end quietly
  surveyor->survey(materializer, [&] {
    sketch(materializer);
    return Seam<void>{};
  });
  return surveyor->map().diagram;
}

}  // namespace penstock::detail::survey
