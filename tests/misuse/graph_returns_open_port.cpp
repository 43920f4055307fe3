#include <penstock/penstock.hpp>

// error: this graph returns an open port
using namespace penstock;

auto unfinished = graph::build([](graph::Builder& g) { return g.add(source::iota(0, 9)); });
