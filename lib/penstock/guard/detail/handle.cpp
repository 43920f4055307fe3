#include <penstock/guard/detail/handle.hpp>

#include <penstock/core/errors.hpp>
#include <penstock/guard/detail/keeper.hpp>

#include <utility>

namespace penstock::detail {

std::shared_ptr<KeeperHandle> KeeperHandle::start(Engine& engine, AnyResource resource, std::size_t capacity,
                                                  std::shared_ptr<DeviceNews> news) {
  require(capacity > 0, "a guard's capacity must be at least 1");
  require(!resource.idle || resource.wake, "a guard's idle hook needs a wake hook");
  const auto keeper = std::make_shared<Keeper>(std::move(resource), capacity);
  engine.executor().spawn_detached([keeper] { keeper->serve(); });
  engine.attach(keeper);
  return std::make_shared<KeeperHandle>(keeper, std::move(news));
}

KeeperHandle::KeeperHandle(std::shared_ptr<Keeper> keeper, std::shared_ptr<DeviceNews> news)
    : keeper_(std::move(keeper)), news_(std::move(news)) {}

KeeperHandle::~KeeperHandle() { keeper_->retire(); }

DeviceNews& KeeperHandle::news() const {
  require(news_ != nullptr, "this guard has no device to tell of (it must come from serial::open)");
  return *news_;
}

std::size_t KeeperHandle::cancel_queued() const { return keeper_->cancel_queued(); }

void KeeperHandle::close() const { keeper_->close(); }

}  // namespace penstock::detail
