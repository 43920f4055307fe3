#include <penstock/interop/actor_flow.hpp>

#include "cases.hpp"

extern const caf::actor actor;

void misuse([[maybe_unused]] Runtime& rt) {
  // error: flow::ask: the elements must be copyable
  owners | flow::ask<int>(actor, 1s);
  // error: flow::ask_data: an element must be a std::pair
  ints | flow::ask_data<int>(actor, 1s);
}
