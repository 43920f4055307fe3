// Long frames, which go round BASP and whose memory is used again.
#include <malloc.h>

#include <random>
#include <set>

#include "certificates.hpp"
#include "nodes.hpp"

namespace penstock::remote::long_frames_test {
namespace {

using RemoteLongFrames = RemoteTest;

/// Runs of short texts and of long ones, no two of them alike.
std::vector<std::string> mixed_texts(unsigned seed) {
  std::mt19937 random{seed};
  std::vector<std::string> texts;
  for (const std::size_t size : {65'536, 3, 16'380, 300'000, 40, 65'536, 65'536, 1'000, 20'000, 65'536}) {
    for (auto left = random() % 16; left > 0; --left) {
      std::string& text = texts.emplace_back(std::to_string(random()));
      text.resize(size + random() % 8, static_cast<char>(random()));
    }
  }
  return texts;
}

TEST_F(RemoteLongFrames, KeepTheirOrderAmongShortOnesAndTheirBytesWhileTheyAreHeld) {
  const Certificates ours;
  for (const bool secure : {false, true}) {
    Node server{rt, {.port = 0, .tls = secure ? std::optional{ours.tls("server")} : std::nullopt}};
    const Node caller{rt, {.tls = secure ? std::optional{ours.tls("client")} : std::nullopt}};
    offer_samples(server);
    std::vector<Future<std::vector<Bytes>>> echoes;
    for (unsigned seed = 0; seed < 3; ++seed) {
      echoes.push_back((source::from(mixed_texts(seed)) |
                        caller.flow<std::string, Bytes>(server.address(), "echo") |
                        caller.flow<Bytes, Bytes>(server.address(), "echo") | sink::to_vector())
                           .run(rt));
    }
    for (unsigned seed = 0; seed < 3; ++seed) {
      EXPECT_TRUE(std::ranges::equal(echoes[seed].get(), mixed_texts(seed), {}, &Bytes::view)) << seed;
    }
  }
}

TEST_F(RemoteLongFrames, AreReadIntoTheSameFewBlocks) {
  Node server{rt, {.port = 0}};
  const Bytes block{std::string(64 << 10, 'x')};
  server.offer("blocks", range(0, 500) | flow::map([&](int) { return block.slice(0); }));
  std::set<const char*> places;
  (client.source<Bytes>(server.address(), "blocks") |
   sink::for_each([&](const Bytes& one) { places.insert(one.data()); }))
      .run(rt)
      .get();
  EXPECT_LE(places.size(), 40U);  // a window has 32
}

TEST(RemoteNode, LeavesTheSettingsOfMallocAlone) {
  std::vector<std::vector<char>> blocks;  // freeing one would itself raise the threshold
  blocks.reserve(2);
  const auto maps_a_large_block = [&] {
    const std::size_t before = ::mallinfo2().hblks;
    blocks.emplace_back(1 << 20);
    return ::mallinfo2().hblks > before;
  };
  Runtime rt{{.threads = 1}};
  if (!maps_a_large_block()) GTEST_SKIP() << "this needs glibc's malloc as it is when a process starts";
  const Node node{rt, {.port = 0}};
  EXPECT_TRUE(maps_a_large_block());
}

}  // namespace
}  // namespace penstock::remote::long_frames_test
