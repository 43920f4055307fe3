#include <penstock/core/blueprint/erased.hpp>
#include <penstock/core/blueprint/seed.hpp>
#include <penstock/core/errors.hpp>
#include <penstock/core/protocol/views.hpp>

namespace penstock::detail {

void throw_already_run(const Label& label) {
  throw Error{describe(label) +
              " holds a value that cannot be copied, so it runs only once (make a blueprint for each run)"};
}

void throw_dangling_view(const Label& lender) { throw Error{describe(lender) + ": " PENSTOCK_DANGLING_VIEW}; }

void throw_nested_too_deeply(Run& run) {
  const auto error =
      std::make_exception_ptr(Error{"a blueprint nests more than " + std::to_string(deepest_nesting) +
                                    " erased parts (join long runs of them in a loop inside one stage, and "
                                    "reconnect with source::restart)"});
  run.abort(error);  // no retry could help, and the stages around would each try again
  std::rethrow_exception(error);
}

}  // namespace penstock::detail
