#include <penstock/graph/detail/outlets.hpp>

namespace penstock::detail {

void Outlets::place(Materializer& materializer) const {
  for (const auto& lane : lanes_) lane->place_end(materializer);
}

void Outlets::start(const Context& context) const {
  for (const auto& lane : lanes_) lane->writer = &context.chain();
}

void Outlets::close(const std::exception_ptr& error) const noexcept {
  for (const auto& lane : lanes_) lane->close(error);
}

std::exception_ptr Outlets::cause() const {
  for (const auto& lane : lanes_) {
    if (lane->cause) return lane->cause;
  }
  return nullptr;
}

}  // namespace penstock::detail
