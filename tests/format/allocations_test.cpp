#include <penstock/format/apache.hpp>
#include <penstock/format/csv.hpp>
#include <penstock/format/gzip.hpp>
#include <penstock/format/json_lines.hpp>
#include <penstock/format/w3c.hpp>
#include <support/allocations.hpp>
#include <support/byte_streams.hpp>

namespace penstock::allocations_test {
namespace {

class FormatAllocations : public StreamTest {
 protected:
  void SetUp() override {
    if (!counts_allocations) GTEST_SKIP() << "a sanitizer has its own allocator";
  }

  /// Over the last half of 4,000 elements, from a `head` and then `parts` again and again.
  long late_allocations(const ByteFlow& flow, const std::string& head, const Texts& parts) {
    const std::vector<Bytes> cycle(parts.begin(), parts.end());
    std::vector<Bytes> input{Bytes{head}};
    for (int i = 0; i < 4000; ++i) input.insert(input.end(), cycle.begin(), cycle.end());
    int seen = 0;
    long count = 0;
    const auto watch = sink::for_each([&](const Bytes& /*bytes*/) {
      if (++seen == 2000) count -= allocations;
      if (seen == 4000) count += allocations;
    });
    (Source<Bytes>{source::from(std::move(input))} | flow | watch).run(rt).get();
    EXPECT_GE(seen, 4000);
    return count;
  }
};

TEST_F(FormatAllocations, NoneForARecord) {
  const auto drop = flow::map([](const auto& /*record*/) { return Bytes{}; });
  EXPECT_EQ(late_allocations(format::csv() | format::to_csv({"b"}), "a,b\n", {"1,\"x\"", "\"y\"\n"}), 0);
  EXPECT_EQ(late_allocations(format::w3c() | drop, "#Fields: date uri\n", {"2024-05-01 ", "/\n"}), 0);
  EXPECT_EQ(late_allocations(format::json_lines() | drop, "", {"{\"a\":[1,\"x\"]}\n"}), 0);
  EXPECT_EQ(
      late_allocations(format::apache() | drop, "", {"h - - [01/May/2024:10:00:00 +0000] \"-\" 400 0\n"}), 0);
  EXPECT_EQ(late_allocations(format::apache(format::LogFormat{"%h %{%F %T%z}t"}) | drop, "",
                             {"h 2024-05-01 10:00:00+0200\n"}),
            0);
}

TEST_F(FormatAllocations, NoneForAFrame) {
  const std::vector<std::pair<ByteFlow, ByteFlow>> codecs{
      {framing::encode_cobs(), framing::cobs()},
      {framing::encode_slip(), framing::slip()},
      {framing::encode_length_prefix(), framing::length_prefix()},
      {compression::gzip({.flush = true}), compression::gunzip()}};
  for (const auto& [encode, decode] : codecs) {
    EXPECT_EQ(late_allocations(encode | decode, "x", {std::string{"a\0\xC0", 3}}), 0);
  }
}

}  // namespace
}  // namespace penstock::allocations_test
