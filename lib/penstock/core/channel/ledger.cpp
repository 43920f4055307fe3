#include <penstock/core/channel/ledger.hpp>

#include <new>
#include <utility>

namespace penstock::detail {

void Ledger::book(std::uint64_t end) noexcept {
  try {
    entries_.push({end, unbooked_});
    booked_ += std::exchange(unbooked_, 0);
  } catch (const std::bad_alloc&) {  // the next element tries again
  }
}

}  // namespace penstock::detail
