// A host that has several addresses.
#include <dlfcn.h>
#include <netdb.h>

#include "nodes.hpp"
#include "proxy.hpp"

/// Takes the place of the C library's, to give the name "twins" the addresses 127.0.0.1 and 127.0.0.2.
extern "C" [[gnu::visibility("default")]] int getaddrinfo(const char* host, const char* service,
                                                          const addrinfo* hints, addrinfo** found) {
  const auto look_up = reinterpret_cast<decltype(&getaddrinfo)>(::dlsym(RTLD_NEXT, "getaddrinfo"));
  if (host == nullptr || std::string_view{host} != "twins") return look_up(host, service, hints, found);
  const int failure = look_up("127.0.0.1", service, hints, found);
  return failure != 0 ? failure : look_up("127.0.0.2", service, hints, &(*found)->ai_next);
}

namespace penstock::remote::dial_test {
namespace {

using RemoteDial = RemoteTest;

TEST_F(RemoteDial, ADeadAddressDoesNotUseUpTheTimeOfTheNext) {
  std::optional<DeadPort> first{std::in_place};
  const Node second{rt, {.host = "127.0.0.2", .port = first->port()}};
  const std::string twins = "twins:" + std::to_string(first->port());
  EXPECT_FALSE(client.list(twins).error());

  const Node impatient{rt, {.deadlines = {.connect = 50ms}}};
  EXPECT_THAT(failure<PeerLost>(impatient.list(first->address())), HasSubstr("no connection within 50 ms"));

  first.reset();  // so that it refuses
  EXPECT_FALSE(Node{rt}.list(twins).error());
}

}  // namespace
}  // namespace penstock::remote::dial_test
