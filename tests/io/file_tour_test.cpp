#include <penstock/format/framing.hpp>
#include <penstock/io/file.hpp>
#include <support/scratch.hpp>
#include <support/stream_test.hpp>

namespace penstock::file_tour_test {
namespace {

void files(Runtime& rt, const std::string& path) {  // a line converts to std::string_view
  (file::read(path) | framing::lines({.max_length = 4096}) | sink::count()).run(rt).get();
}

TEST(Tour, Files) {
  const Scratch scratch;
  Runtime rt;
  const std::string path = scratch.write("short", "one\r\ntwo\n" + std::string(4096, 'x'));
  files(rt, path);
  const auto sizes = flow::map([](std::string_view line) { return static_cast<int>(line.size()); });
  EXPECT_EQ((file::read(path) | framing::lines() | sizes | sink::to_vector()).run(rt).get(),
            (Ints{3, 3, 4096}));
  EXPECT_THROW(files(rt, scratch.write("long", std::string(4097, 'x'))), FramingError);
  EXPECT_THROW(files(rt, scratch / "missing"), IoError);
}

}  // namespace
}  // namespace penstock::file_tour_test
