// A user's program. The boundary makes it need the compiled part of the library, and CAF.
// It has a TCP server too, which must not bring in OpenSSL.
#include <penstock/io/tcp.hpp>
#include <penstock/penstock.hpp>

#include <functional>
#include <iostream>

int main() {
  using namespace penstock;
  Runtime rt;
  tcp::bind().to(sink::cancelled()).run(rt);
  std::cout << (source::iota(1, 11) | flow::boundary() | sink::fold(0, std::plus{})).run(rt).get() << '\n';
  rt.wait();
}
