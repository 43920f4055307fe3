#include <penstock/penstock.hpp>

// error: this operator cannot take the type of element that comes before it
using namespace penstock;

auto wrong = graph::build([](graph::Builder& g) {
  g.add(source::iota(0, 9)) | sink::for_each([](const std::string& /*line*/) {});
});
