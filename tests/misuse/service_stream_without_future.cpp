#include <penstock/penstock.hpp>
#include <penstock/service/service.hpp>

using namespace penstock;

// error: a function that runs a stream and returns its Future
void misuse(Service& service) {
  service.add("forgot to run", [] { return source::iota(1, 4) | sink::ignore(); });
}
