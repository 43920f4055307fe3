#include <penstock/core/support/fork.hpp>

#include <pthread.h>

namespace penstock::detail {

ProcessStamp::ProcessStamp() {
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] { ++forks_; });
}

}  // namespace penstock::detail
