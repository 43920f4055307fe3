#include <penstock/guard/detail/handle.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/guard/detail/loop.hpp>
#include <penstock/runtime/actor_host.hpp>

#include <utility>

namespace penstock::detail {

std::shared_ptr<GuardHandle> GuardHandle::start(Engine& engine, AnyResource resource, std::size_t capacity,
                                                std::shared_ptr<DeviceNews> news, const Where& where) {
  require(capacity > 0, "a guard's capacity must be at least 1");
  require(!resource.idle || resource.wake, "a guard's idle hook needs a wake hook");
  const auto loop = std::make_shared<GuardLoop>(engine.executor(), std::move(resource), capacity, where);
  engine.check_process();
  engine.executor().spawn_detached([loop] { loop->serve(); });
  try {
    engine.attach(loop);
    return std::make_shared<GuardHandle>(loop, std::move(news), actor_host_of(engine));
  } catch (...) {
    loop->retire();
    throw;
  }
}

GuardHandle::GuardHandle(std::shared_ptr<GuardLoop> loop, std::shared_ptr<DeviceNews> news,
                         std::weak_ptr<ActorHost> host)
    : loop_(std::move(loop)), news_(std::move(news)), host_(std::move(host)) {}

GuardHandle::~GuardHandle() { loop_->retire(); }

DeviceNews& GuardHandle::news() const {
  require(news_ != nullptr, "this guard has no device to tell of (it must come from serial::open)");
  return *news_;
}

std::size_t GuardHandle::cancel_queued() const { return loop_->cancel_queued(); }

void GuardHandle::close() const { loop_->close(); }

}  // namespace penstock::detail
