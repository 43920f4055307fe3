#include <penstock/flow/timeout.hpp>

#include <sstream>

namespace penstock::detail {
namespace {

const char* missing(Awaiting what) {
  switch (what) {
    case Awaiting::first_element:
      return "no first element";
    case Awaiting::next_element:
      return "no element";
    case Awaiting::completion:
      return "no end of the stream";
    case Awaiting::demand:
      break;
  }
  return "no demand";
}

}  // namespace

std::exception_ptr timed_out(const Context& context, Awaiting what, Duration limit) {
  std::ostringstream message;
  message << context.name() << " saw " << missing(what) << " in "
          << std::chrono::duration<double>{limit}.count() << " s";
  return std::make_exception_ptr(StreamTimeout{message.str()});
}

}  // namespace penstock::detail
