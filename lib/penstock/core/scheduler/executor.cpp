#include <penstock/core/scheduler/executor.hpp>

#include <penstock/core/support/semaphore.hpp>

namespace penstock::detail {

void Rouse::operator()(Semaphore* sleeper) const noexcept { sleeper->release(); }

}  // namespace penstock::detail
