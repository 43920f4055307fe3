#include <penstock/flow/concat.hpp>
#include <penstock/format/gzip.hpp>
#include <support/byte_streams.hpp>

namespace penstock::gzip_test {
namespace {

using namespace std::string_literals;

// "hello\n", as GNU gzip writes it.
const std::string member =
    "\x1F\x8B\x08\x00\x00\x00\x00\x00\x00\x03\xCB\x48\xCD\xC9\xC9\xE7\x02\x00\x20\x30\x3A\x36\x06\x00\x00\x00"s;

class Gzip : public StreamTest {
 protected:
  std::string through(const ByteFlow& flow, const std::string& bytes, std::size_t size = 1'000'000) {
    return joined(outcome(rt, cut(bytes, size) | flow));
  }
  const ByteFlow gunzip = compression::gunzip();
};

TEST_F(Gzip, ReadsSeveralMembersAndPaddingAtEverySizeOfChunk) {
  const std::string file = member + through(compression::gzip(), "") + member + "\0\0\0"s;
  for (std::size_t size = 1; size <= file.size(); ++size)
    EXPECT_EQ(through(gunzip, file, size), "hello\nhello\n");
}

TEST_F(Gzip, AFileCutAnywhereInAMemberFails) {
  const std::string file = member + member;
  for (std::size_t size = 0; size < file.size(); ++size) {
    if (size == member.size()) continue;
    const std::string read = through(gunzip, file.substr(0, size));
    EXPECT_TRUE(read.ends_with("fails: the gzip data is cut off after " + std::to_string(size) + " bytes"))
        << read;
  }
}

TEST_F(Gzip, DamageFailsAfterWhatCouldBeReadEvenUnderResume) {
  std::string wrong_sum = member;
  wrong_sum[member.size() - 8] ^= 1;
  EXPECT_EQ(through(gunzip.supervised(Directive::resume), wrong_sum + member),
            "hello\nfails: the gzip data is not valid after 22 bytes: incorrect data check");
  EXPECT_EQ(through(gunzip, "plain text"),
            "fails: the gzip data is not valid after 2 bytes: incorrect header check");
  EXPECT_TRUE(
      through(gunzip, member + "junk").starts_with("hello\nfails: the gzip data is followed by other"));
  EXPECT_TRUE(through(compression::inflate(), through(compression::deflate(), "x") + "junk")
                  .starts_with("xfails: the deflate data is followed by other bytes"));
}

TEST_F(Gzip, EveryFormatRoundTrips) {
  const std::vector<ByteFlow> round_trips{
      compression::gzip({.level = 0}) | gunzip, compression::gzip({.flush = true}) | gunzip,
      compression::deflate() | compression::inflate(),
      compression::deflate({.raw = true}) | compression::inflate({.raw = true})};
  for (const std::string& data : {""s, noise(200'000), std::string(2 * 65'536, 'x')}) {
    for (const ByteFlow& round_trip : round_trips) {
      for (const std::size_t size : {5'000, 1'000'000}) EXPECT_TRUE(through(round_trip, data, size) == data);
    }
  }
}

TEST_F(Gzip, ExpandsOnlyAsFarAsIsWanted) {
  auto out = probe(chunks({through(compression::gzip(), std::string(4'000'000, 'x'))}) | gunzip);
  EXPECT_EQ(out.request(1).next().size(), 65'536);
  out.expect_nothing();
}

TEST_F(Gzip, FlushPassesEachElementAtOnce) {
  SourceProbe<Bytes> in;
  auto out = probe(in.source() | ByteFlow{compression::gzip({.flush = true})} | gunzip);
  in.send(Bytes{"ping"});
  out.request(2).expect(Bytes{"ping"}).expect_nothing();
}

TEST_F(Gzip, AFailedStreamIsReadableButNotWhole) {
  SourceProbe<Bytes> in;
  in.send(Bytes{"so far"}).fail(Boom{});
  Texts file = outcome(rt, in.source() | ByteFlow{compression::gzip()});
  EXPECT_EQ(file.back(), "fails: boom");
  file.pop_back();
  EXPECT_TRUE(through(gunzip, joined(file)).starts_with("so farfails: the gzip data is cut off"));
}

TEST_F(Gzip, RefusesABadLevel) { EXPECT_THROW(compression::gzip({.level = 10}), std::invalid_argument); }

}  // namespace
}  // namespace penstock::gzip_test
