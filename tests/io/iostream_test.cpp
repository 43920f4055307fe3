#include <penstock/io/iostream.hpp>
#include <support/byte_streams.hpp>

#include <fstream>

namespace penstock::iostream_test {
namespace {

using Iostream = StreamTest;

TEST_F(Iostream, CopiesFromAnIstreamToAnOstream) {
  const std::string data = noise(200'000);
  auto out = std::make_shared<std::ostringstream>();
  const auto in = source::from_istream([&] { return std::make_unique<std::istringstream>(data); });
  EXPECT_EQ((in | sink::to_ostream([&] { return out; })).run(rt).get(), data.size());
  EXPECT_TRUE(out->str() == data);
}

TEST_F(Iostream, AStreamThatFailsDoesNotPassForEmptyOrWritten) {
  EXPECT_EQ(outcome(rt, source::from_istream([] { return std::make_unique<std::ifstream>(""); })),
            Texts{"fails: cannot open the istream: Input/output error"});
  const auto full = sink::to_ostream([] { return std::make_unique<std::ofstream>("/dev/full"); });
  EXPECT_THROW((chunks({"x"}) | full).run(rt).get(), IoError);
}

TEST_F(Iostream, AnIstreamReadsAcrossChunksAndThrowsTheFailure) {
  SourceProbe<Bytes> bytes;
  const auto in = (bytes.source() | sink::as_istream()).run(rt);
  bytes.send(Bytes{"1"}).send(Bytes{}).send(Bytes{"2 3"}).fail(Boom{});
  int number = 0;
  *in >> number;
  EXPECT_EQ(number, 12);
  EXPECT_THROW(*in >> number, Boom);
}

TEST_F(Iostream, AnOstreamCompletesWithItsLastBytesOrFailsIfItIsUnwound) {
  const std::string data = noise(200'000);
  const auto gather =
      source::as_ostream() |
      sink::fold(std::string{}, [](std::string all, const Bytes& more) { return all.append(more); });
  auto [out, all] = gather.run(rt);
  *out << data << '!';
  out.reset();
  EXPECT_TRUE(all.get() == data + '!');

  auto [second, partial] = gather.run(rt);
  try {
    const auto own = std::move(second);
    throw Boom{};
  } catch (const Boom&) {
    EXPECT_THROW(partial.get(), Aborted);
  }
}

TEST_F(Iostream, AnOstreamThrowsOnceItsRunHasEnded) {
  auto [out, done] = (source::as_ostream() | sink::ignore()).run(rt);
  done.cancel();
  done.wait();
  EXPECT_THROW(*out << "late" << std::flush, Cancelled);
}

}  // namespace
}  // namespace penstock::iostream_test
