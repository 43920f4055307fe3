#include <penstock/core/bytes.hpp>
#include <penstock/core/channel/scale.hpp>
#include <support/stream_test.hpp>

#include <map>
#include <variant>

namespace penstock::scale_test {
namespace {

constexpr std::size_t megabyte = std::size_t{1} << 20U;

struct Frame {
  long id;
  std::vector<char> pixels;
};
class Opaque {
  std::string inside_;
};
struct Declared {
  static std::size_t owned_bytes() { return 77; }
};
struct Node {
  std::unique_ptr<Node> next;
};

std::size_t weight(const auto& element) { return detail::Scale{}.weigh(element); }

TEST(Scale, SeesThroughWhatHoldsALargeThing) {
  const std::string text(megabyte, 'x');
  const Frame frame{1, std::vector<char>(megabyte)};
  for (const std::size_t bytes :
       {weight(text), weight(std::pair{1L, text}), weight(std::optional{text}),
        weight(std::variant<int, std::string>{text}), weight(std::vector{std::tuple{1, text}}), weight(frame),
        weight(std::make_unique<Frame>(frame)), weight(std::make_shared<Frame>(frame)),
        weight(std::map<int, Frame>{{1, frame}})}) {
    EXPECT_NEAR(bytes, megabyte, 200);
  }
  EXPECT_EQ(weight(std::pair{1, 2.0}), 0U);
}

TEST(Scale, CountsTheChunkThatSlicesKeepAliveOnce) {
  const Bytes chunk{std::string(megabyte, 'x')};
  detail::Scale scale;
  EXPECT_GE(scale.weigh(chunk.slice(0, 100)), megabyte);
  EXPECT_LT(scale.weigh(chunk.slice(100, 100)), 200U);
}

TEST(Scale, AsksATypeThatSaysAndGuessesHighForOneThatHides) {
  EXPECT_EQ(weight(std::pair{Declared{}, Declared{}}), 154U);
  EXPECT_EQ(weight(Opaque{}), detail::buffer_bytes / 16);
}

TEST(Scale, StopsPartWayDownALongList) {
  Node list;
  for (int i = 0; i < 1000; ++i) list.next = std::make_unique<Node>(Node{std::move(list.next)});
  EXPECT_NEAR(weight(list), detail::unknown_weight, 20 * sizeof(Node));
}

}  // namespace
}  // namespace penstock::scale_test
