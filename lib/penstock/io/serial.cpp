#include <penstock/io/serial.hpp>

namespace penstock::serial {

Guard<Port> open(Engine& engine, const std::string& path, const Options& options) {
  return {
      engine,
      Port{path, options},
      {.prepare = &Port::begin_exchange, .recover = &Port::abandon_exchange, .interrupt = &Port::interrupt}};
}

}  // namespace penstock::serial
