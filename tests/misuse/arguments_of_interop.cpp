#include <penstock/interop/actor_flow.hpp>
#include <penstock/remote/by_key.hpp>

#include "cases.hpp"

extern const caf::actor actor;
extern const remote::Workers workers;
extern const remote::NamedFlow<int, int> named;

void misuse([[maybe_unused]] Runtime& rt) {
  // error: flow::ask: the elements must be copyable
  owners | flow::ask<int>(actor, 1s);
  // error: flow::ask_data: an element must be a std::pair
  ints | flow::ask_data<int>(actor, 1s);
  // error: flow::by_key: the key needs an operator== and a std::hash
  flow::by_key(workers, as_plain, named);
}
