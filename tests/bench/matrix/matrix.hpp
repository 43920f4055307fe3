// The cells of the matrix: each shape, with each type of element, through each interface.
#pragma once

#include <cstdint>
#include <functional>
#include <penstock/penstock.hpp>
#include <penstock/remote/node.hpp>
#include <string>
#include <vector>

namespace matrix {

using namespace penstock;
using i64 = std::int64_t;
using Stream = Runnable<Future<i64>>;

/// Makes a stream of so many elements.
using MakeStream = std::function<Stream(i64 count)>;

struct Row {
  std::string shape;
  std::string element;
  std::function<i64(i64 count)> by_hand;
  MakeStream fused;
  MakeStream erased;
  MakeStream async;
  /// Has `server` run the shape for `client`. Empty if the element cannot be sent.
  std::function<MakeStream(remote::Node& server, remote::Node& client)> remote{};
};

std::vector<Row> rows_of_small_elements();
std::vector<Row> rows_of_large_elements();

}  // namespace matrix
