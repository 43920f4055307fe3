// Talks to the actor that is published on the loopback port that it is given, and prints what it hears.
#include <caf/actor_system.hpp>
#include <caf/scoped_actor.hpp>

#include <iostream>

#include "order.hpp"

// CAF 1.x deprecates the ways to send that it shares with 0.17.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  shop::Config config;
  caf::actor_system system{config};
  const auto stock =
      system.middleman().remote_actor("127.0.0.1", static_cast<std::uint16_t>(std::stoi(argv[1])));
  if (!stock) return 1;

  const caf::scoped_actor self{system};
  self->monitor(*stock);
  self->link_to(*stock);
  const auto ask = [&](auto content) {
    self->request(*stock, caf::infinite, content)
        .receive(
            [](const shop::Order& left) { std::cout << left.count << ' ' << left.item << " left\n"; },
            [](const caf::error& error) {
              std::cout << (error == caf::sec::unexpected_message ? "unexpected" : to_string(error.context()))
                        << '\n';
            });
  };
  ask(shop::Order{"bolts", 3});
  ask(1.5);
  ask(shop::Order{"bolts", 100});
  ask(shop::Order{"bolts", 2});
  std::cout << "waiting\n" << std::flush;

  self->receive([](const caf::down_msg& down) { std::cout << (down.reason ? "down badly\n" : "down\n"); });
  self->receive([](const caf::exit_msg&) { std::cout << "exit\n"; });
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
