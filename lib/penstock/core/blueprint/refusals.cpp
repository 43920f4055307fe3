#include <penstock/core/blueprint/erased.hpp>
#include <penstock/core/blueprint/seed.hpp>
#include <penstock/core/errors.hpp>

namespace penstock::detail {

void throw_already_run(const Label& label) {
  throw Error{describe(label) +
              " holds a value that cannot be copied, so it runs only once (make a blueprint for each run)"};
}

void throw_nested_too_deeply() {
  throw Error{"a blueprint nests more than " + std::to_string(deepest_nesting) +
              " erased parts (join long runs of them in a loop inside one stage)"};
}

}  // namespace penstock::detail
