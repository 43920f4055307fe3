#include <penstock/core/protocol/result.hpp>

namespace penstock::detail {

std::exception_ptr no_result(const Run& run) {
  return run.cut_short() ? failure<Aborted>("the runtime shut down before the source had ended")
                         : failure<NoSuchElement>("the stream completed without an element");
}

}  // namespace penstock::detail
