#include <penstock/core/protocol/result.hpp>

namespace penstock::detail {

std::exception_ptr no_result(const Run& run) {
  return run.cut_short()
             ? std::make_exception_ptr(Aborted{"the runtime shut down before the source had ended"})
             : std::make_exception_ptr(NoSuchElement{"the stream completed without an element"});
}

}  // namespace penstock::detail
