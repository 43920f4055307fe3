#include <penstock/core/protocol/result.hpp>

#include <penstock/core/checkpoint/saver.hpp>

namespace penstock::detail {

void keep_result(SaveTicket& ticket, const AnyStagePointer& result) noexcept {
  ticket.outlasts = true;
  ticket.slot.stage = result;
  try {
    ticket.saver->roster().keep_last_state(ticket.slot);
  } catch (...) {
    ticket.note_failure(std::current_exception());
  }
}

std::exception_ptr no_result(const Run& run) {
  return run.cut_short() || run.is_saved_for_good()
             ? failure<Aborted>("the runtime shut down before the source had ended")
             : failure<NoSuchElement>("the stream completed without an element");
}

}  // namespace penstock::detail
