// Whether a run with a connection replays.

#include <penstock/durable/checkpoints.hpp>
#include <penstock/format/csv.hpp>
#include <penstock/format/gzip.hpp>
#include <penstock/graph/also_to.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/io/tcp.hpp>

#include "saved_files.hpp"

namespace penstock::connections_test {
namespace {

using namespace saved_files;
using ByteSink = Sink<Bytes>;

class SavedConnections : public testing::Test {
 protected:
  ~SavedConnections() override { std::get<1>(server).cancel(); }

  [[nodiscard]] ByteFlow connection() const {
    return tcp::connect("127.0.0.1", std::get<0>(server).get().port);
  }
  [[nodiscard]] ByteSink collector() const { return (connection() | ignore).drop_value(); }
  [[nodiscard]] ByteSink to_file(const std::string& name) const {
    return FileSink{file::write(scratch / name)}.drop_value();
  }

  /// Runs a file's lines into the sink, and looks at the last save.
  bool replays(const ByteSink& sink) {
    scratch.write("in", "one\ntwo\n");
    const SavesInMemory saves;
    const Source<Bytes> lines = file::read(scratch / "in") | framing::lines();
    (lines | ByteFlow{flow::also_to(sink)} | ignore).run(rt, saves).get();
    return detail::decode_save(Bytes{saves.all().back()}).replays;
  }

  Scratch scratch;
  Runtime rt;
  std::tuple<Future<tcp::Endpoint>, Future<void>> server = tcp::serve(flow::identity()).run(rt);
  const Sink<Bytes, Future<void>> ignore = sink::ignore();
  const ByteFlow csv = format::to_csv({"n"});
  const ByteFlow gzip = compression::gzip();
};

TEST_F(SavedConnections, RepliesThatAreDroppedLetTheRunReplay) {
  EXPECT_TRUE(replays(collector()));
  EXPECT_TRUE(replays(flow::also_to(collector()) | csv | gzip | to_file("out")));
  EXPECT_TRUE(replays(flow::also_to(csv | gzip | to_file("out")) | collector()));
}

TEST_F(SavedConnections, RepliesThatAreUsedDoNot) {
  const ByteSink dropped = ignore.drop_value();
  EXPECT_FALSE(replays(connection() | to_file("out")));
  EXPECT_FALSE(replays(connection() | flow::also_to(to_file("out")) | dropped));
  EXPECT_FALSE(replays(connection() | sink::broadcast(to_file("out"), dropped).drop_value()));
  EXPECT_FALSE(replays(connection() | sink::broadcast(dropped, to_file("out")).drop_value()));
}

TEST_F(SavedConnections, NorDoesAHeaderThatANewConnectionMayNeed) {
  EXPECT_FALSE(replays(csv | collector()));
  EXPECT_FALSE(replays(gzip | collector()));
  EXPECT_FALSE(replays(csv | flow::also_to(collector()) | to_file("out")));
  EXPECT_FALSE(replays(csv | sink::broadcast(collector(), to_file("out")).drop_value()));
  EXPECT_FALSE(replays(csv | sink::broadcast(to_file("out"), collector()).drop_value()));
}

TEST_F(SavedConnections, AFileBesideAConnectionRepeatsNothing) {
  const std::string text = numbers(100);
  scratch.write("in", text);
  const Source<Bytes> chunks = file::read(scratch / "in", {.chunk_size = 16});
  const auto job = chunks | flow::also_to(collector()) | FileSink{file::write(scratch / "out")};
  const SavesInMemory saves;
  job.run(rt, saves).get();
  job.run(rt, SavesInMemory{saves.all().front(), {}}).get();
  EXPECT_EQ(scratch.read("out"), text);
}

}  // namespace
}  // namespace penstock::connections_test
