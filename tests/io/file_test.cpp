#include <penstock/flow/grouped.hpp>
#include <penstock/format/framing.hpp>
#include <penstock/format/gzip.hpp>
#include <penstock/graph/broadcast.hpp>
#include <penstock/io/descriptor.hpp>
#include <penstock/io/file.hpp>
#include <penstock/source/queue.hpp>
#include <support/byte_streams.hpp>
#include <support/scratch.hpp>

#include <fcntl.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <thread>

namespace penstock::file_test {
namespace {

namespace fs = std::filesystem;
using FileSink = Sink<Bytes, Future<std::uint64_t>>;

/// The count of bytes, or the message of the failure.
std::string written(Engine& engine, const Source<Bytes>& source, const FileSink& sink) {
  const auto done = (source | sink).run(engine);
  return done.error() ? describe(done.error()) : std::to_string(done.get());
}

class File : public StreamTest {
 protected:
  Scratch scratch;
};

TEST_F(File, ReadsInChunksFromAnOffsetAndAfreshEachRun) {
  const Source<Bytes> source = file::read(scratch.write("f", "0123456789"), {.chunk_size = 4, .offset = 1});
  EXPECT_EQ(outcome(rt, source), (Texts{"1234", "5678", "9"}));
  scratch.write("f", "");
  EXPECT_EQ(outcome(rt, source), Texts{});
}

TEST_F(File, AFailureToReadNamesThePath) {
  EXPECT_EQ(outcome(rt, file::read(scratch / "no")),
            Texts{"fails: cannot open " + scratch / "no" + ": No such file or directory"});
  EXPECT_EQ(outcome(rt, file::read(scratch / ".")),
            Texts{"fails: cannot read " + scratch / "." + ": Is a directory"});
  EXPECT_EQ(outcome(rt, file::read(scratch / "no") | flow::take(0)), Texts{});
}

TEST_F(File, ReadsAheadByABoundedAmount) {
  auto out = probe(Source<Bytes>{file::read(scratch.write("f", std::string(100, 'x')), {.chunk_size = 1})});
  out.request(1).expect(Bytes{"x"}).expect_nothing();
  scratch.write("f", "");
  EXPECT_LE(out.request(100).received().size(), 8);
}

TEST_F(File, WriteReplacesAndAppendExtends) {
  const std::string path = scratch.write("f", "a longer old text");
  EXPECT_EQ(written(rt, chunks({"one", "", "two"}), file::write(path)), "6");
  EXPECT_EQ((source::single(std::string{"!"}) | file::append(path)).run(rt).get(), 1);
  EXPECT_EQ(scratch.read("f"), "onetwo!");
  EXPECT_EQ(written(rt, chunks({}), file::write(scratch / "empty")), "0");
  EXPECT_TRUE(fs::exists(scratch / "empty"));
}

TEST_F(File, WhatCameBeforeAFailureOrACancelIsWritten) {
  for (const bool cancel : {false, true}) {
    SourceProbe<Bytes> in;
    const auto done = (in.source() | FileSink{file::write(scratch / "f")}).run(rt);
    in.send(Bytes{"so far"});
    rt.settle();
    cancel ? done.cancel() : void(in.fail(Boom{}));
    EXPECT_TRUE(cancel ? holds<Cancelled>(done.error()) : holds<Boom>(done.error()));
    EXPECT_EQ(scratch.read("f"), "so far");
  }
}

TEST_F(File, AFullDiskFailsWithThePathEvenUnderResume) {
  const std::string path = scratch / "full";
  fs::create_symlink("/dev/full", path);
  const std::string message = "cannot write to " + path + ": No space left on device";
  EXPECT_EQ(written(rt, chunks({"x"}), file::write(path)), message);
  EXPECT_EQ(written(rt, repeat(chunks({"x"})), file::write(path).supervised(Directive::resume)), message);
}

TEST_F(File, AWriteThatIsCutShortKeepsWhatFittedAndFails) {
  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit four_bytes{4, usual.rlim_max};
  const auto outer = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(::setrlimit(RLIMIT_FSIZE, &four_bytes), 0);
  const std::string fitted = written(rt, chunks({"1234"}), file::write(scratch / "f"));
  const std::string refused = written(rt, chunks({"abcde"}), file::write(scratch / "f"));
  ASSERT_EQ(::setrlimit(RLIMIT_FSIZE, &usual), 0);
  std::signal(SIGXFSZ, outer);
  EXPECT_EQ(fitted, "4");
  EXPECT_EQ(refused, "cannot write to " + scratch / "f" + ": File too large");
  EXPECT_EQ(scratch.read("f"), "abcd");
}

// Nothing shows an fsync, but the directory has to be opened for it.
TEST_F(File, SyncReachesTheDirectoryThatHoldsTheName) {
  fs::create_directory(scratch / "real");
  fs::create_symlink(scratch / "real/f", scratch / "link");
  const detail::Descriptor watch{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  ASSERT_GE(::inotify_add_watch(watch.get(), (scratch / "real").c_str(), IN_CLOSE_NOWRITE), 0);
  for (const bool sync : {false, true}) {
    EXPECT_EQ(written(rt, chunks({"x"}), file::write(scratch / "link", {.sync = sync})), "1");
    std::array<char, 1024> events{};
    EXPECT_EQ(::read(watch.get(), events.data(), events.size()) > 0, sync);
  }
}

TEST_F(File, ReadsFromBeyondTwoGigabytes) {
  constexpr std::uint32_t far = 3'000'000'000;
  fs::resize_file(scratch.write("sparse", ""), far);
  EXPECT_EQ(written(rt, chunks({"end"}), file::append(scratch / "sparse", {.sync = false})), "3");
  EXPECT_EQ(outcome(rt, file::read(scratch / "sparse", {.offset = far})), Texts{"end"});
}

TEST_F(File, RefusesSizesAndTimesThatMakeNoSense) {
  for (const int size : {1, 1 << 30}) EXPECT_NO_THROW(file::read("f", {.chunk_size = size}));
  for (const int size : {0, (1 << 30) + 1}) {
    EXPECT_THROW(file::read("f", {.chunk_size = size}), std::invalid_argument);
  }
  EXPECT_THROW(file::follow("f", {.every = 0s}), std::invalid_argument);
  EXPECT_THROW(file::rotate("f", {.max_bytes = 0}), std::invalid_argument);
}

TEST_F(File, AMissingDirectoryFailsAloneAndInABroadcast) {
  const CapturedLog quiet;
  const FileSink nowhere = file::write(scratch / "no/f");
  const std::string message = "cannot open " + scratch / "no/f" + ": No such file or directory";
  EXPECT_EQ(written(rt, source::never<Bytes>(), nowhere), message);
  const auto [bad, good] =
      (cut(noise(100), 1) | sink::broadcast(nowhere, FileSink{file::write(scratch / "f")})).run(rt);
  EXPECT_EQ(describe(bad.error()), message);
  EXPECT_EQ(good.get(), 100);
  EXPECT_EQ(scratch.read("f"), noise(100));
}

TEST_F(File, GlobListsFilesInOrder) {
  for (const char* name : {"a10.log", "a2.log", "b1.log", "a.txt"}) scratch.write(name, "");
  fs::create_directory(scratch / "c.log");
  const auto list = [&](const char* pattern, bool allow_none) {
    return outcome(rt, file::glob(scratch / pattern, {.allow_none = allow_none}) |
                           flow::map([](const fs::path& path) { return Bytes{path.filename()}; }));
  };
  EXPECT_EQ(list("*.log", false), (Texts{"a2.log", "a10.log", "b1.log"}));
  EXPECT_EQ(list("*.csv", false),
            Texts{"fails: cannot find " + scratch / "*.csv" + ": No such file or directory"});
  EXPECT_EQ(list("*.csv", true), Texts{});
}

TEST_F(File, RotateSplitsNoElementAndOverwritesNothing) {
  const std::string path = scratch / "app.log";
  EXPECT_EQ(written(rt, chunks({"aa", "bb", "c", "dddddd", "e"}), file::rotate(path, {.max_bytes = 4})),
            "12");
  EXPECT_EQ(written(rt, chunks({"f", "ggg"}), file::rotate(path, {.max_bytes = 4})), "4");
  Texts contents;
  for (const fs::path& each : collect(file::glob(scratch / "app*.log")))
    contents.push_back(scratch.read(each));
  EXPECT_EQ(contents, (Texts{"aabb", "c", "dddddd", "ef", "ggg"}));

  scratch.write("app.7.log", "not ours");
  written(rt, chunks({"hh"}), file::rotate(path, {.max_bytes = 4, .keep = 1}));
  EXPECT_EQ(collect(file::glob(scratch / "*")),
            (std::vector<fs::path>{scratch / "app.000005.log", scratch / "app.7.log", path}));
}

class Follow : public File {
 protected:
  SinkProbe<Bytes> follow(const std::string& text, const file::FollowOptions& options = {}) {
    auto out =
        probe(Source<Bytes>{file::follow(scratch.write("log", text), options)} | ByteFlow{framing::lines()});
    out.request(1000);
    rt.settle();
    return out;
  }
  Texts news(SinkProbe<Bytes>& out) {
    clock.advance(100ms);
    const std::vector<Bytes> lines = out.received();
    return {lines.begin(), lines.end()};
  }
};

TEST_F(Follow, CarriesOnThroughRenameAndTruncationWithNoRepeatOrHalfLine) {
  auto out = follow("1\n2\nthr");
  EXPECT_EQ(news(out), (Texts{"1", "2"}));
  scratch.append("log", "ee\n");
  EXPECT_EQ(news(out), Texts{"three"});

  fs::rename(scratch / "log", scratch / "old");
  scratch.append("old", "4\n");
  EXPECT_EQ(news(out), Texts{"4"});
  scratch.write("log", "");
  EXPECT_EQ(news(out), Texts{});
  scratch.append("old", "5\n6");
  scratch.append("log", "seven\n");
  EXPECT_EQ(news(out), (Texts{"5", "6", "seven"}));

  scratch.write("log", "8\n");
  EXPECT_EQ(news(out), Texts{"8"});
  scratch.write("log", "longer than it was\nhal");
  EXPECT_EQ(news(out), Texts{"longer than it was"});

  EXPECT_TRUE(rt.shutdown(10s));
  out.expect_complete();
}

TEST_F(Follow, FromTheEndBeginsWithAWholeLine) {
  auto out = follow("old\nne", {.from_end = true});
  scratch.append("log", "w\n");
  EXPECT_EQ(news(out), Texts{"new"});
}

TEST_F(Follow, HoldsALineBackUntilItHasReachedAMegabyte) {
  const std::string line((1 << 20) - 1, 'x');
  auto out = probe(Source<Bytes>{file::follow(scratch.write("log", line))});
  out.request(2).expect_nothing();
  scratch.append("log", "y");
  EXPECT_TRUE(news(out) == Texts{line + 'y'});
}

TEST_F(Follow, AnEndlessLineIsPassedOnForTheFramerToRefuse) {
  follow(std::string(3'000'000, 'x')).expect_failure<FramingError>("line 1 is longer");
}

class FileOnThreads : public testing::Test {
 protected:
  Scratch scratch;
  Runtime rt{{.threads = 2, .blocking_threads = 2}};
};

TEST_F(FileOnThreads, CopiesALargeFileAndHasClosedBothWhenItIsDone) {
  const std::string data = noise(3'000'000);
  const std::string from = scratch.write("from", data);
  const auto before = open_descriptors();
  EXPECT_EQ(written(rt, file::read(from, {.chunk_size = 1000}), file::write(scratch / "to")), "3000000");
  EXPECT_EQ(outcome(rt, file::read(from) | flow::take(1)).size(), 1);
  EXPECT_EQ(open_descriptors(), before);
  EXPECT_TRUE(scratch.read("to") == data);
}

TEST_F(FileOnThreads, LinesCrossABoundaryIntact) {
  std::string text;
  for (int i = 0; i < 20'000; ++i) text += std::to_string(i) + '\n';
  const Texts lines = outcome(rt, Source<Bytes>{file::read(scratch.write("f", text), {.chunk_size = 500})} |
                                      ByteFlow{framing::lines()} | flow::boundary());
  ASSERT_EQ(lines.size(), 20'000);
  for (int i = 0; i < 20'000; ++i) ASSERT_EQ(lines[i], std::to_string(i));
}

TEST_F(FileOnThreads, TheGzipToolReadsWhatIsWritten) {
  const std::string data = noise(100'000);
  written(rt, cut(data, 30'000) | compression::gzip(), file::write(scratch / "f.gz"));
  ASSERT_EQ(std::system(("gzip -d '" + scratch / "f.gz'").c_str()), 0);
  EXPECT_TRUE(scratch.read("f") == data);
}

TEST_F(FileOnThreads, ADrainingStopWritesAllThatWasAcceptedAndThePartBatch) {
  const auto join = flow::map([](const Texts& batch) { return Bytes{joined(batch)}; });
  const auto [queue, done] = (source::queue<std::string>(16) | flow::boundary() | flow::grouped(1'000'003) |
                              join | FileSink{file::write(scratch / "f")})
                                 .run(rt);
  std::string accepted;
  std::atomic<int> count{0};
  std::jthread producer{[&, own = queue] {
    for (std::string line; own.offer(line = std::to_string(count++) + '\n').get() == Offer::accepted;)
      accepted += line;
  }};
  EXPECT_TRUE(eventually([&] { return count > 100; }));
  EXPECT_TRUE(rt.shutdown(30s));
  const std::uint64_t size = done.get();
  const std::string on_disk = scratch.read("f");
  producer.join();
  EXPECT_EQ(size, accepted.size());
  EXPECT_TRUE(on_disk == accepted);
}

TEST_F(FileOnThreads, ANamedPipeConnectsTwoStreamsAndEitherCanBeCancelledAlone) {
  const std::string path = scratch / "pipe";
  ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
  const auto lone_writer = (chunks({"x"}) | FileSink{file::write(path)}).run(rt);
  EXPECT_FALSE(lone_writer.wait_for(5ms));
  lone_writer.cancel();
  EXPECT_TRUE(holds<Cancelled>(lone_writer.error()));

  const std::string data = noise(300'000);
  const auto writer = (cut(data, 7000) | FileSink{file::write(path)}).run(rt);
  EXPECT_TRUE(joined(outcome(rt, file::read(path))) == data);
  EXPECT_EQ(writer.get(), data.size());
}

TEST_F(FileOnThreads, AFileIsReadOnceItsLeaseHasBeenGivenUp) {
  const std::string path = scratch.write("f", "shared");
  const detail::Descriptor holder{::open(path.c_str(), O_RDWR | O_CLOEXEC)};
  ASSERT_EQ(::fcntl(holder.get(), F_SETSIG, SIGURG), 0);  // a notice that is ignored
  if (::fcntl(holder.get(), F_SETLEASE, F_WRLCK) != 0) GTEST_SKIP() << "this file system has no leases";
  const auto chunk = (Source<Bytes>{file::read(path)} | sink::first()).run(rt);
  EXPECT_TRUE(eventually([&] { return ::fcntl(holder.get(), F_GETLEASE) != F_WRLCK; }));  // it has been asked
  ASSERT_EQ(::fcntl(holder.get(), F_SETLEASE, F_UNLCK), 0);
  EXPECT_EQ(chunk.get(), "shared");
}

TEST_F(FileOnThreads, ASinkWhoseFileIsStuckTakesABoundedAmount) {
  const std::string path = scratch / "pipe";
  ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
  const detail::Descriptor unread{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  const int in_the_pipe = ::fcntl(unread.get(), F_GETPIPE_SZ) / 1024;
  std::atomic<int> kilobytes{0};
  const auto counted = flow::map([&](Bytes bytes) { return ++kilobytes, bytes; });
  const auto done =
      (repeat(chunks({std::string(1024, 'x')})) | counted | FileSink{file::write(path)}).run(rt);
  EXPECT_TRUE(eventually([&] { return kilobytes >= 256; }));
  testkit::let_settle();
  done.cancel();
  EXPECT_TRUE(holds<Cancelled>(done.error()));
  EXPECT_LE(kilobytes, in_the_pipe + 2 * 256 + 1);
}

/// Puts one end of a pipe in the place of a standard stream.
class Redirect {
 public:
  explicit Redirect(int number) : number_(number), outer_(::dup(number)) {
    std::fflush(stdout);
    std::array<int, 2> ends{};
    EXPECT_EQ(::pipe(ends.data()), 0);
    const detail::Descriptor near{ends[number]};
    far = detail::Descriptor{ends[1 - number]};
    ::dup2(near.get(), number);
  }
  ~Redirect() { ::dup2(outer_.get(), number_); }

  detail::Descriptor far;

 private:
  int number_;
  detail::Descriptor outer_;
};

TEST_F(FileOnThreads, StandardInputComesAsItIsTypedAndACancelDoesNotWaitForMore) {
  const Redirect input{STDIN_FILENO};
  ASSERT_EQ(::write(input.far.get(), "typed", 5), 5);
  EXPECT_EQ(outcome(rt, file::standard_input() | flow::take(1)), Texts{"typed"});
  EXPECT_TRUE(rt.shutdown(30s));
}

TEST_F(FileOnThreads, StandardOutputStaysOpenAndAClosedPipeIsAFailure) {
  std::string read(10, '\0');
  std::string closed;
  {
    Redirect output{STDOUT_FILENO};
    written(rt, chunks({"one"}), file::standard_output());
    written(rt, chunks({"two"}), file::standard_output());
    read.resize(::read(output.far.get(), read.data(), read.size()));
    output.far = detail::Descriptor{};
    closed = written(rt, chunks({"three"}), file::standard_output());
  }
  EXPECT_EQ(read, "onetwo");
  EXPECT_EQ(closed, "cannot write to standard output: Broken pipe");
}

}  // namespace
}  // namespace penstock::file_test
