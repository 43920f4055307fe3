#include <penstock/source/queue.hpp>

#include <array>

namespace penstock::detail {

const Future<Offer>& answered(Offer answer) {
  static const auto* const futures =  // never destroyed: a producer may outlive main
      new std::array{ready_future(Offer::accepted), ready_future(Offer::dropped), ready_future(Offer::failed),
                     ready_future(Offer::closed)};
  return (*futures)[static_cast<std::size_t>(answer)];
}

}  // namespace penstock::detail
