// Runs a program of the manual beside a broker on loopback, whose address it gets as its last argument.
//
//   with_broker mqtt|kafka PROGRAM [ARGUMENT...]
#include <iostream>

#include "../connect/mock_cluster.hpp"
#include "../connect/mosquitto.hpp"

int main(int argc, char** argv) {
  const auto run = [&](const std::string& address) {
    std::vector<std::string> command{argv + 2, argv + argc};
    command.push_back(address);
    const std::string output = penstock::Child{command}.finish();
    std::cout << output;
    return output.ends_with("[failed]") ? 1 : 0;
  };
  if (argc < 3) return 2;
  if (std::string{argv[1]} == "mqtt") return run(std::to_string(penstock::Mosquitto{}.port()));
  return run(penstock::MockCluster{}.brokers());
}
