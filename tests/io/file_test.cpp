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
#include <pty.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <thread>

#include "files.hpp"

namespace penstock::file_test {
namespace {

using namespace files;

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

TEST_F(File, ASinkThatIsIdleSyncsOnceItsIntervalHasPassed) {
  const detail::Descriptor watch{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  ASSERT_GE(::inotify_add_watch(watch.get(), (scratch / ".").c_str(), IN_CLOSE_NOWRITE), 0);
  const auto directory_synced = [&] {
    std::array<char, 1024> events{};
    return ::read(watch.get(), events.data(), events.size()) > 0;
  };
  for (const FileSink& sink : {FileSink{file::write(scratch / "a", {.sync_every = 1s})},
                               FileSink{file::rotate(scratch / "b", {.sync_every = 1s})}}) {
    SourceProbe<Bytes> in;
    (in.source() | sink).run(rt);
    in.send(Bytes{"x"});
    clock.advance(999ms);
    EXPECT_FALSE(directory_synced());
    clock.advance(1ms);
    EXPECT_TRUE(directory_synced());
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
  EXPECT_THROW(file::follow("f", {.grace = -1s}), std::invalid_argument);
  EXPECT_THROW(file::rotate("f", {.max_bytes = 0}), std::invalid_argument);
  EXPECT_THROW(file::rotate("f", {.every = 0s}), std::invalid_argument);
  EXPECT_THROW(file::append("f", {.sync_every = -1s}), std::invalid_argument);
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

TEST_F(FileOnThreads, PipesThatAreSilentOrFullOrUnreadLeaveThePoolFree) {
  std::vector<detail::Descriptor> far_ends;
  auto pipe = [&, count = 0](bool with_far_end) mutable {
    std::string path = scratch / std::to_string(++count);
    EXPECT_EQ(::mkfifo(path.c_str(), 0600), 0);
    if (with_far_end) far_ends.emplace_back(::open(path.c_str(), O_RDWR | O_CLOEXEC));
    return path;
  };
  const Source<Bytes> flood = repeat(chunks({std::string(100'000, 'x')}));
  for (const bool with_far_end : {false, false, true, true}) {
    (Source<Bytes>{file::read(pipe(with_far_end))} | sink::to_vector()).run(rt);
    (Source<Bytes>{file::follow(pipe(with_far_end))} | sink::to_vector()).run(rt);
    (flood | FileSink{file::write(pipe(with_far_end))}).run(rt);
  }
  EXPECT_TRUE(eventually([&] {
    int held = 0;
    return ::ioctl(far_ends.back().get(), FIONREAD, &held) == 0 && held > 0;
  }));
  EXPECT_TRUE(eventually([&] { return !rt.blocking_pool().working(); }));
  EXPECT_EQ(written(rt, chunks({"x"}), file::write("/dev/null")), "1");
  const CapturedLog quiet;
  rt.shutdown(0s);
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

/// Puts one end of a pipe, or a terminal, in the place of a standard stream.
class Redirect {
 public:
  explicit Redirect(int number, bool terminal = false) : number_(number), outer_(::dup(number)) {
    std::fflush(stdout);
    std::array<int, 2> ends{};
    EXPECT_EQ(terminal ? ::openpty(&ends[1 - number], &ends[number], nullptr, nullptr, nullptr)
                       : ::pipe(ends.data()),
              0);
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

TEST_F(FileOnThreads, AStandardStreamIsWaitedForWithNoThreadAndKeepsItsModes) {
  for (const bool terminal : {false, true}) {
    const std::string text(1'000'000, 'x');
    std::string heard;
    bool pool_rested = false;
    int modes = 0;
    {
      const Redirect input{STDIN_FILENO, terminal};
      const Redirect output{STDOUT_FILENO, terminal};
      const auto typed = (Source<Bytes>{file::standard_input()} | sink::first()).run(rt);
      const auto printed = (chunks({text}) | FileSink{file::standard_output()}).run(rt);
      std::array<char, 4096> room{};
      const auto hear = [&] {
        heard.append(room.data(), ::read(output.far.get(), room.data(), room.size()));
      };
      hear();
      pool_rested = eventually([&] { return !rt.blocking_pool().working(); });
      while (heard.size() < text.size()) hear();
      heard += ::write(input.far.get(), "!\n", 2) == 2 ? typed.get().view() : "";
      printed.get();
      modes = ::fcntl(STDIN_FILENO, F_GETFL) | ::fcntl(STDOUT_FILENO, F_GETFL);
    }
    EXPECT_TRUE(pool_rested);
    EXPECT_TRUE(heard == text + "!\n");
    EXPECT_EQ(modes & O_NONBLOCK, 0);
  }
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
