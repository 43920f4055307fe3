// A user's program that needs penstock::tls. It succeeds if it can call itself with the files in its folder.
#include <penstock/flow/identity.hpp>
#include <penstock/io/tcp.hpp>
#include <penstock/runtime/runtime.hpp>
#include <penstock/sink/first.hpp>
#include <penstock/source/single.hpp>

int main() {
  using namespace penstock;
  Runtime rt;
  const tls::Server identity = tls::server({.certificate = "own.pem", .key = "own.key"});
  const auto [bound, server] = tcp::serve(flow::identity(), {.tls = identity}).run(rt);
  const auto call =
      tcp::connect("127.0.0.1", bound.get().port, {.tls = tls::client({.authority = "own.pem"})});
  const Bytes reply = (source::single(Bytes{"hi"}) | call | sink::first()).run(rt).get();
  rt.shutdown(std::chrono::seconds{1});
  return reply == "hi" ? 0 : 1;
}
