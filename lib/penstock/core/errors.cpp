#include <penstock/core/errors.hpp>

namespace penstock {

std::string describe(const std::exception_ptr& error) {
  try {
    if (error) std::rethrow_exception(error);
    return "no error";
  } catch (const std::exception& e) {
    return e.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

void detail::throw_invalid_argument(const char* message) { throw std::invalid_argument(message); }

}  // namespace penstock
