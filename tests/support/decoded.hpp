#pragma once

#include <penstock/core/codec/codec.hpp>

#include <string>
#include <utility>

namespace penstock {

/// The one value that `bytes` hold.
template <class T>
T decoded(std::string bytes) {
  detail::Reader in{Bytes{std::move(bytes)}};
  T value = detail::read<T>(in);
  in.expect_end();
  return value;
}

}  // namespace penstock
