#pragma once

#include <penstock/core/operator.hpp>

#include <cstddef>

namespace penstock::detail {

template <class In>
struct DropFirst : Stage<In, In> {
  std::size_t left;

  Ack push(In&& element, auto& next) {
    if (left == 0) return next.push(std::move(element));
    --left;
    return Ack::more;
  }

  void persist(Archive& archive) { archive(left); }
};

}  // namespace penstock::detail
