#include <penstock/graph/detail/inputs.hpp>

namespace penstock::detail {

void rethrow_unless_supervised(const Context& context) {
  if (context.supervise(std::current_exception()) == Directive::stop) throw;
}

}  // namespace penstock::detail
