// A client and a server whose structs are two versions of each other.
#include "nodes.hpp"

namespace penstock::remote::versions_test {
namespace {

struct OldBid {
  int auction, price;
  bool operator==(const OldBid&) const = default;
};
struct NewBid {
  int price;
  std::optional<std::string> note;
  int auction;
};
using OldBids = std::vector<OldBid>;

class RemoteVersions : public RemoteTest {
 protected:
  RemoteVersions() {
    server.offer("repeat", [](const NewBid& bid) { return Source<NewBid>{source::single(bid)}; });
    server.offer("raise", Flow<NewBid, NewBid>{flow::map([](const NewBid& bid) {
                   return NewBid{bid.note ? -1 : bid.price + 1, "raised", bid.auction};
                 })});
  }
  OldBids bids_of(const Source<OldBid>& source) { return (source | sink::to_vector()).run(rt).get(); }

  Node server{rt, {.port = 0}};
  const std::string address = server.address();
  const Flow<OldBid, OldBid> raise = client.flow<OldBid, OldBid>(address, "raise");
};

TEST_F(RemoteVersions, MatchFieldsByNameInArgumentsInputAndOutput) {
  const Source<OldBid> bid = client.source<OldBid>(address, "repeat", OldBid{7, 100});
  EXPECT_EQ(bids_of(bid), (OldBids{{7, 100}}));
  EXPECT_EQ(bids_of(source::from(OldBids{{7, 100}, {8, 200}}) | raise), (OldBids{{7, 101}, {8, 201}}));
  EXPECT_EQ(bids_of(bid | raise | raise), (OldBids{{7, 102}}));  // by direct links
}

TEST_F(RemoteVersions, RefuseAFieldOfAnotherNameAndSayWhich) {
  struct Renamed {
    int auction, cost;
  };
  const Source<Renamed> renamed = client.source<Renamed>(address, "repeat", OldBid{7, 100});
  EXPECT_THAT(failure<Refused>((renamed | sink::first()).run(rt)),
              HasSubstr("(in the output, the field price is only in what was written, and is not optional)"));
}

TEST(RemoteAdapters, PassOverTheNamesOfCodecsAndThePriorityOfATask) {
  using detail::Adapters;
  const Adapters adapters = Adapters::between(R"x(task("\"): -> ", {a: u8, b: u8}): " -> ")x",
                                              R"x(task("\"): -> ", {b: u8, a: u8}): " -> ")x");
  EXPECT_FALSE(adapters.input || adapters.output);
  EXPECT_EQ(adapters.arguments.value().applied_to(Bytes{"prio\1xba"}), "prio\1xab");
  EXPECT_THROW(Adapters::between("source(): u8", "task(): u8"), Malformed);
  EXPECT_THROW(Adapters::between("source(): u8", ""), Malformed);
}

}  // namespace
}  // namespace penstock::remote::versions_test
