#include <penstock/remote/codec.hpp>

#include <deque>
#include <map>
#include <set>

#include "nodes.hpp"

#include "support/decoded.hpp"

namespace penstock::remote::codec_test {

class Secret {
 public:
  explicit Secret(std::string_view text) : text_(text) {}
  [[nodiscard]] const std::string& text() const { return text_; }
  friend bool operator==(const Secret&, const Secret&) = default;

 private:
  std::string text_;
};

}  // namespace penstock::remote::codec_test

template <>
struct penstock::remote::Codec<penstock::remote::codec_test::Secret> {
  static std::string name() { return "Secret"; }
  static std::string encode(const codec_test::Secret& secret) { return secret.text(); }
  static codec_test::Secret decode(std::string_view bytes) { return codec_test::Secret{bytes}; }
};

namespace penstock::remote::codec_test {

enum class Colour : std::uint8_t { red, green };

struct Point {
  double x;
  std::int16_t y;
  friend bool operator==(const Point&, const Point&) = default;
};

struct Everything {
  bool flag;
  Colour colour;
  std::chrono::milliseconds time;
  Bytes bytes;
  std::vector<Point> points;
  std::map<std::string, std::set<char>> index;
  std::array<std::uint64_t, 2> pair;
  std::deque<std::optional<float>> gaps;
  std::variant<std::monostate, Secret, std::tuple<int, std::vector<bool>>> choice;
  friend bool operator==(const Everything&, const Everything&) = default;
};

struct Tree {
  std::vector<Tree> children;
};

static_assert(!Portable<Tree> && !Portable<int*> && !Portable<std::string_view> &&
              !Portable<std::unique_ptr<int>>);

namespace {

Everything sample() {
  return {true,
          Colour::green,
          5ms,
          Bytes{std::string(300, '\xFF')},
          {{0.5, -2}, {1e300, 3}},
          {{"", {}}, {"a", {'x', 'y'}}},
          {0, ~0ULL},
          {std::nullopt, 1.5F},
          Secret{"s"}};
}

TEST(RemoteCodec, ReadsWhatItWrote) {
  Everything value = sample();
  EXPECT_TRUE(decoded<Everything>(detail::encode(value)) == value);
  value.choice = std::tuple{-1, std::vector{true, false}};
  EXPECT_TRUE(decoded<Everything>(detail::encode(value)) == value);
  EXPECT_TRUE(decoded<Everything>(detail::encode(Everything{})) == Everything{});
}

TEST(RemoteCodec, HasAFixedLayout) {
  EXPECT_EQ(detail::encode(std::int16_t{0x0102}, std::string{"ab"}, std::optional{true}), "\2\1\2ab\1\1");
}

TEST(RemoteCodec, WritesRowsOfNumbersAsItDoesOtherCollections) {
  using Row = std::pair<std::vector<std::int16_t>, std::array<char, 2>>;
  const Row row{{0x0102, 0x0304}, {'a', 'b'}};
  EXPECT_EQ(detail::encode(row), "\2\2\1\4\3ab");
  EXPECT_EQ(decoded<Row>(detail::encode(std::deque<std::int16_t>{0x0102, 0x0304}, 'a', 'b')), row);
  EXPECT_EQ(decoded<Row>(detail::encode(Row{})), Row{});
  EXPECT_THROW(decoded<std::vector<std::int16_t>>("\2abc"), Malformed);
  EXPECT_THROW((decoded<std::array<bool, 2>>("\1\2")), Malformed);
}

TEST(RemoteCodec, NamesShapes) {
  EXPECT_EQ(detail::shape<Everything>(),
            "{flag: bool, colour: enum<u8>, time: duration<i64, 1/1000>, bytes: bytes, "
            "points: list<{x: f64, y: i16}>, index: map<{bytes, set<char>}>, pair: array<u64, 2>, "
            "gaps: list<optional<f32>>, choice: variant<{}, \"Secret\", {i32, list<bool>}>}");
}

TEST(RemoteCodec, CarriesTimePointsAndTellsDatesFromOthers) {
  using Times = std::pair<std::chrono::sys_seconds, TimePoint>;
  const Times times{std::chrono::sys_seconds{-5s}, TimePoint{7ns}};
  EXPECT_TRUE(decoded<Times>(detail::encode(times)) == times);
  EXPECT_EQ(detail::shape<Times>(), "{date<duration<i64, 1/1>>, time<duration<i64, 1/1000000000>>}");
}

TEST(RemoteCodec, RefusesEveryTruncation) {
  const std::string whole = detail::encode(sample());
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(decoded<Everything>(whole.substr(0, size)), Malformed) << size;
  }
  EXPECT_THROW(decoded<Everything>(whole + 'x'), Malformed);
}

TEST(RemoteCodec, RefusesBadTagsAndCountsBeforeItAllocates) {
  EXPECT_THROW(decoded<bool>("\2"), Malformed);
  EXPECT_THAT(thrown_by([] { decoded<std::vector<Point>>("\xFF\xFF\xFF\xFF\x07"); }),
              HasSubstr("longer than its bytes"));
  EXPECT_THROW(decoded<std::string>("\x80\x80\x80\x80\x10"), Malformed);  // 2^32, not 0
}

/// Decodes `count` items that each take a byte on the wire, and `Size` in memory.
template <std::size_t Size>
std::size_t decoded_empties(std::size_t count) {
  using Item = std::optional<std::array<char, Size - 1>>;
  static_assert(sizeof(Item) == Size);
  return decoded<std::vector<Item>>(detail::encode(std::string(count, '\0'))).size();
}

TEST(RemoteCodec, AnElementMayTake16MiBOr64TimesItsBytes) {
  EXPECT_EQ(decoded_empties<128>(1 << 17), 1U << 17);
  EXPECT_THAT(thrown_by([] { decoded_empties<128>((1 << 17) + 1); }), HasSubstr("too much memory"));
  EXPECT_EQ(decoded_empties<64>(300'000), 300'000U);
  EXPECT_THAT(thrown_by([] { decoded_empties<65>(300'000); }), HasSubstr("too much memory"));
}

}  // namespace
}  // namespace penstock::remote::codec_test
