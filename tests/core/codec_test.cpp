#include <penstock/core/codec/codec.hpp>
#include <penstock/core/codec/translation.hpp>
#include <penstock/core/errors.hpp>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <any>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>

#include "support/decoded.hpp"

namespace penstock::codec_test {

/// It can only be moved, and has no default.
struct Token {
  explicit Token(std::string_view text) : held(std::make_unique<std::string>(text)) {}
  std::unique_ptr<std::string> held;
};

}  // namespace penstock::codec_test

template <>
struct penstock::Codec<penstock::codec_test::Token> {
  static std::string name() { return "a \"token\", {odd>\\"; }
  static std::string encode(const codec_test::Token& token) { return *token.held; }
  static codec_test::Token decode(std::string_view bytes) { return codec_test::Token{bytes}; }
};

namespace penstock::codec_test {
namespace {

using detail::encode;
using detail::shape;
using detail::Translation;
using testing::HasSubstr;

struct Empty {};
struct Bid {
  std::int64_t auction, price;
  bool operator==(const Bid&) const = default;
};
struct Fixed {
  const int number;
  const std::string name;
};
struct Wide {
  std::array<char, 2> first;
  char a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z;
  std::optional<int> größe;
};
static_assert(Portable<Empty> && Portable<std::monostate> && Portable<Done> && Portable<Bid> &&
              Portable<Fixed>);
static_assert(Portable<Wide> && Portable<std::vector<Token>>);

// clang-format off
struct Incomplete;
struct Tree { std::vector<Tree> left, right; std::map<int, Tree> named; };
struct Derived : Bid { int more; };
struct OnlyBase : Bid {};
struct EmptyBase : Empty { int more; };
struct WithArray { int values[3]; };
struct WithLongArray { char text[4096]; };
struct WithArrayOfOne { int values[1]; };
struct WithReference { int& target; };
struct WithConstReference { int number; const std::string& target; };
struct WithDefaultReference { int number; int& target = number; };
struct WithTemporary { int&& target; };
struct WithBits { unsigned low : 4, high : 4; };
struct WithUnion { int tag; union { int whole; float real; }; };
struct WithView { int status; std::string_view target; };
struct WithOwner { std::vector<std::unique_ptr<int>> owned; };
struct WithAnything { std::any held; std::function<void()> call; };
struct WithAtomic { std::atomic<int> count; };
struct WithVolatile { volatile int port; };
struct WithIncomplete { Incomplete* later; std::shared_ptr<Incomplete> shared; };
struct Greedy { Greedy() = default; template <class T> Greedy(const T& /*anything*/) {} };
struct WithGreedy { int number; Greedy greedy; };
__extension__ struct WithAnonymous { int tag; struct { float x, y; }; };
struct WithDeprecated { [[deprecated]] int* old; };
union Either { int whole; float real; };
// clang-format on

template <class... Ts>
constexpr bool none_is_portable = (!Portable<Ts> && ...) && ((detail::form_of<Ts>() == nullptr) && ...);

static_assert(none_is_portable<void, int&, int*, const int, void(), Incomplete, long double, Either,
                               decltype([] {}), std::span<int>, std::tuple<int&>, std::vector<int*>>);
static_assert(none_is_portable<Tree, Derived, OnlyBase, EmptyBase, WithArray, WithLongArray, WithArrayOfOne>);
static_assert(none_is_portable<WithReference, WithConstReference, WithDefaultReference, WithTemporary>);
static_assert(none_is_portable<WithAnonymous, WithDeprecated>);
static_assert(none_is_portable<WithBits, WithUnion, WithView, WithOwner, WithAnything, WithAtomic>);
static_assert(none_is_portable<WithVolatile, WithIncomplete, WithGreedy, std::optional<WithView>>);
static_assert(none_is_portable<std::set<int, bool (*)(int, int)>, std::map<int, std::variant<int, Tree>>>);

template <class To, class From>
To translated(const From& value) {
  detail::Reader in{Bytes{encode(value)}};
  std::string out;
  Translation::between(shape<From>(), shape<To>()).value().apply(in, out);
  in.expect_end();
  return decoded<To>(out);
}

template <class From, class To>
std::string misfit() {
  EXPECT_FALSE(Translation::between(shape<From>(), shape<To>()));
  return Translation::misfit(shape<From>(), shape<To>());
}

TEST(SharedCodec, NamesTheFieldsOfAnyStruct) {
  struct Local {
    Bid bid;
    std::vector<Fixed> all;
  };
  EXPECT_EQ(shape<Local>(), "{bid: {auction: i64, price: i64}, all: list<{number: i32, name: bytes}>}");
  EXPECT_THAT(shape<Wide>(), testing::StartsWith("{first: array<char, 2>, a: char, "));
  EXPECT_THAT(shape<Wide>(), testing::EndsWith(", z: char, größe: optional<i32>}"));
}

TEST(SharedCodec, ReadsItemsThatCannotBeAssignedOrCopied) {
  EXPECT_EQ(decoded<std::vector<Fixed>>(encode(std::vector<Fixed>{{1, "a"}, {2, "b"}}))[1].name, "b");
  using Tokens = std::array<Token, 2>;
  EXPECT_EQ(*decoded<Tokens>(encode(Tokens{Token{"a"}, Token{"b"}}))[1].held, "b");
}

TEST(SharedCodec, HasATableForCodeThatDoesNotKnowTheType) {
  const detail::AnyForm& form = *detail::form_of<Bid>();
  const Bid bid{7, 100};
  std::string bytes;
  form.write(bytes, &bid);
  detail::Reader in{Bytes{bytes}};
  Bid room{};
  form.read(in, &room);
  EXPECT_EQ(room, bid);
  EXPECT_EQ(form.shape(), shape<Bid>());
}

TEST(SharedCodec, LetsTheProgramsOwnBytesTakeAnyMemory) {
  using Sparse = std::vector<std::optional<std::array<char, 127>>>;
  const Bytes bytes{encode(std::string(200'000, '\0'))};
  detail::Reader foreign{bytes};
  EXPECT_THROW(detail::read<Sparse>(foreign), Malformed);
  detail::Reader own = detail::Reader::of_own(bytes);
  EXPECT_EQ(detail::read<Sparse>(own).size(), 200'000U);
}

struct NewBid {
  std::optional<std::string> note;
  std::int64_t price, auction;
  bool operator==(const NewBid&) const = default;
  bool operator<(const NewBid& other) const { return price < other.price; }
};

TEST(Translation, MatchesFieldsByNameAndDropsOrEmptiesOptionalOnes) {
  EXPECT_EQ(translated<NewBid>(Bid{7, 100}), (NewBid{std::nullopt, 100, 7}));
  EXPECT_EQ(translated<Bid>(NewBid{"late", 100, 7}), (Bid{7, 100}));
  struct Note {
    std::optional<int> number;
  };
  EXPECT_FALSE(translated<Note>(Empty{}).number);
  EXPECT_EQ((translated<std::pair<Empty, int>>(std::pair{Note{1}, 2}).second), 2);
}

template <class B>
using Nest = std::tuple<std::map<std::string, B>, std::array<B, 1>, std::optional<B>, std::variant<bool, B>,
                        std::vector<std::chrono::sys_seconds>, std::array<B, 0>>;

TEST(Translation, ReachesIntoEveryKindOfType) {
  const auto nest = []<class B>(const B& bid) {
    return Nest<B>{{{"a", bid}, {"b", bid}}, {bid}, bid, bid, {std::chrono::sys_seconds{}}, {}};
  };
  EXPECT_TRUE(translated<Nest<Bid>>(nest(NewBid{"x", 100, 7})) == nest(Bid{7, 100}));
  EXPECT_TRUE(translated<Nest<Bid>>(Nest<NewBid>{}) == Nest<Bid>{});
  EXPECT_EQ(*translated<Token>(Token{"t"}).held, "t");
  EXPECT_TRUE(Translation::between(shape<Nest<Bid>>(), shape<Nest<Bid>>()).value().changes_nothing());
}

TEST(Translation, SaysWhyShapesDoNotFit) {
  // clang-format off
  struct Real { std::int64_t auction; double price; };
  struct Short { std::int64_t auction; };
  struct Order { Bid bid; };
  struct RealOrder { Real bid; };
  // clang-format on
  EXPECT_EQ((misfit<Order, RealOrder>()),
            "the field bid.price is i64 in what was written, and f64 in what reads it");
  EXPECT_EQ((misfit<Bid, Short>()), "the field price is only in what was written, and is not optional");
  EXPECT_EQ((misfit<Short, Bid>()), "the field price is only in what reads it, and is not optional");
  EXPECT_THAT((misfit<Bid, std::pair<std::int64_t, std::int64_t>>()),
              HasSubstr("and {i64, i64} in what reads it"));
  EXPECT_THAT((misfit<std::chrono::seconds, std::chrono::milliseconds>()), HasSubstr("1/1000"));
  EXPECT_THAT((misfit<Token, std::string>()), HasSubstr("token"));
  EXPECT_THAT((misfit<std::map<NewBid, int>, std::map<Bid, int>>()), HasSubstr("would be merged"));
}

TEST(Translation, RefusesShapesThatNoTypeHas) {
  for (const char* text :
       {"", "i7", "{a: i8, a: i8}", "{a: i8, i8}", "list<i8", "array<i8, x>", "\"a\\\"", "i8 "}) {
    EXPECT_EQ(Translation::misfit(text, text), "a shape cannot be read") << text;
  }
  EXPECT_EQ(Translation::misfit(std::string(100'000, '{'), "i8"), "a shape nests too deep");
  EXPECT_EQ(Translation::misfit(std::string(2 << 20, 'a'), "i8"), "a shape is too long");
}

TEST(Translation, RefusesEveryTruncation) {
  const std::string whole = encode(std::vector<NewBid>{{"x", 1, 2}, {{}, 3, 4}});
  const auto translation =
      Translation::between(shape<std::vector<NewBid>>(), shape<std::vector<Bid>>()).value();
  for (std::size_t size = 0; size < whole.size(); ++size) {
    detail::Reader in{Bytes{whole.substr(0, size)}};
    std::string out;
    EXPECT_THROW(translation.apply(in, out), Malformed) << size;
  }
}

}  // namespace
}  // namespace penstock::codec_test
