#pragma once

#include <penstock/core/support/inline.hpp>
#include <penstock/core/support/thread_sanitizer.hpp>

#include <cstdint>

namespace penstock::detail::survey {

/// A count that one stage raises and any thread reads. It is raised by a plain store, as an atomic one would
/// keep the state of every stage in the loop out of registers. So it may lag by a slice.
class alignas(64) Tally {
 public:
  PENSTOCK_INLINE void add() {
#ifdef PENSTOCK_THREAD_SANITIZER
    __atomic_store_n(&count_, Number{count_ + 1}, __ATOMIC_RELAXED);
#else
    count_ = Number{count_ + 1};
#endif
  }
  [[nodiscard]] std::uint64_t count() const { return __atomic_load_n(&count_, __ATOMIC_RELAXED); }

 private:
  enum Number : std::uint64_t {};  // a type of its own, so that it aliases no element
  Number count_{};
};

}  // namespace penstock::detail::survey
