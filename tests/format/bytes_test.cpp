#include <penstock/format/detail/write_bytes.hpp>
#include <support/byte_streams.hpp>

#include <thread>
#include <unordered_set>

namespace penstock::bytes_test {
namespace {

TEST(Bytes, SlicesShareTheBufferAndOutliveTheWhole) {
  Bytes slice;
  {
    const Bytes whole{std::string(100, 'a') + "tail"};
    slice = whole.slice(100);
    EXPECT_EQ(slice.data(), whole.data() + 100);
    EXPECT_THROW((void)whole.slice(105), std::out_of_range);
  }
  EXPECT_EQ(slice, "tail");
  EXPECT_LT(slice, Bytes{"tall"});
  EXPECT_EQ((std::unordered_set<Bytes>{slice, Bytes::copy_of("tail")}).size(), 1);
}

TEST(Bytes, SlicesMayLeaveTheirSlicerAndItsThread) {
  std::vector<Bytes> kept;
  {
    Bytes whole{std::string(1000, 'x')};
    const std::string_view all = whole;
    const Bytes::Slicer slicer{whole};
    whole = {};
    std::jthread{[dropped = std::vector<Bytes>(100, slicer.share(all))]() mutable {
      dropped.clear();
    }}.join();
    const Bytes other{"other"};
    const Bytes::Slicer inner{other};
    kept = {slicer.share(all.substr(0, 2)), inner.share(other.view().substr(1))};
  }
  EXPECT_EQ(kept, (std::vector{Bytes{"xx"}, Bytes{"ther"}}));
}

TEST(Bytes, ABufferHandsOverMuchAndCopiesLittle) {
  Bytes::Buffer buffer{100};
  char* const room = buffer.room().data();
  std::fill_n(room, 100, 'x');
  EXPECT_NE(buffer.take(5).data(), room);
  const Bytes much = buffer.take(90);
  EXPECT_EQ(much.data(), room);
  EXPECT_NE(buffer.room().data(), room);
}

TEST(Bytes, OnlyTheWholeOfAHeadingIsOne) {
  const Bytes heading = Bytes::heading("a,b\n");
  EXPECT_TRUE(to_bytes(heading).is_heading());
  EXPECT_FALSE(heading.slice(0, 3).is_heading());
  EXPECT_FALSE(Bytes::copy_of(heading).is_heading());
  EXPECT_FALSE(Bytes{}.is_heading());
}

TEST(WriteBytes, LeavesAloneWhatIsKept) {
  const auto text = [](std::size_t i) { return std::string(i * i / 4, static_cast<char>(i)); };
  std::vector<Bytes> kept;
  for (std::size_t i = 0; i < 300; ++i) {
    Bytes bytes = detail::copy_bytes(text(i));
    if (i % 10 == 0) kept.push_back(std::move(bytes));
  }
  for (std::size_t i = 0; i < kept.size(); ++i) EXPECT_TRUE(kept[i] == text(10 * i)) << i;
}

}  // namespace
}  // namespace penstock::bytes_test
