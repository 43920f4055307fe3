#include <penstock/core/stages/supervision.hpp>

#include <penstock/core/errors.hpp>

namespace penstock::detail {

void refuse_supervision(const Context& context, const char* reason) {
  if (!context.supervised()) return;
  throw Error{context.name() + " cannot be supervised: " + reason +
              " (catch inside your function, and supervise only the other stages)"};
}

}  // namespace penstock::detail
