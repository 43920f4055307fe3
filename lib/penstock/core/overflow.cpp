#include <penstock/core/overflow.hpp>

namespace penstock::detail {

std::exception_ptr overflow_of(const std::string& name, std::size_t capacity) {
  return std::make_exception_ptr(BufferOverflow{name + " is full with " + std::to_string(capacity) +
                                                " elements, and was told to fail rather than wait"});
}

}  // namespace penstock::detail
