#include <penstock/format/framing.hpp>
#include <penstock/io/descriptor.hpp>
#include <penstock/io/detail/directory_watch.hpp>
#include <penstock/io/detail/file_generation.hpp>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "../guard/helpers.hpp"
#include "files.hpp"

namespace penstock::file_follow_test {
namespace {

using namespace files;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Keeps the thread that watches for rotations from running, as a busy machine may.
class StalledWatching {
 public:
  StalledWatching() {
    watch_.start(1h, [this](bool /*due*/) { stalled_.open(), released_.wait(); });
    stalled_.wait();
  }
  ~StalledWatching() { released_.open(); }

 private:
  guard_helpers::Gate stalled_;
  guard_helpers::Gate released_;
  detail::DirectoryWatch watch_;
};

/// A program that keeps its log open.
class Writer {
 public:
  Writer(const std::string& path, int flags) : file_{::open(path.c_str(), O_WRONLY | O_CLOEXEC | flags)} {}
  void write(std::string_view text) const {
    EXPECT_EQ(::write(file_.get(), text.data(), text.size()), std::ssize(text));
  }
  void seek(off_t offset) const { ::lseek(file_.get(), offset, SEEK_SET); }

 private:
  detail::Descriptor file_;
};

class Follow : public StreamTest {
 protected:
  /// With no demand.
  SinkProbe<Bytes> lagging(file::FollowOptions options = {}) {
    options.on_loss = [this](const file::Loss& loss) { losses.push_back(loss.message); };
    return probe(Source<Bytes>{file::follow(path, options)} | ByteFlow{framing::lines()});
  }
  SinkProbe<Bytes> follow(const std::string& text, const file::FollowOptions& options = {}) {
    scratch.write(path, text);
    auto out = lagging(options);
    out.request(1'000'000);
    rt.settle();
    return out;
  }
  Texts news(SinkProbe<Bytes>& out, Duration time = 100ms) {
    clock.advance(time);
    const std::vector<Bytes> lines = out.received();
    return {lines.begin(), lines.end()};
  }
  Texts catch_up(SinkProbe<Bytes>& out) { return news(out.request(1'000'000)); }

  Scratch scratch;
  const std::string path = scratch / "app.log";
  Texts losses;
};

TEST_F(Follow, CarriesOnThroughRenameAndTruncationWithNoRepeatOrHalfLine) {
  auto out = follow("1\n2\nthr");
  EXPECT_EQ(news(out), (Texts{"1", "2"}));
  scratch.append(path, "ee\n");
  EXPECT_EQ(news(out), Texts{"three"});

  fs::rename(path, scratch / "old");
  scratch.append("old", "4\n");
  EXPECT_EQ(news(out), Texts{"4"});
  scratch.write(path, "");
  EXPECT_EQ(news(out, 1min), Texts{});
  scratch.append("old", "5\n");
  scratch.append(path, "six\n");
  EXPECT_EQ(news(out), (Texts{"5", "six"}));
  EXPECT_THAT(losses, IsEmpty());

  scratch.write(path, "7\n");
  EXPECT_EQ(news(out), Texts{"7"});
  scratch.write(path, "longer than it was\nhal");
  EXPECT_EQ(news(out), Texts{"longer than it was"});

  EXPECT_TRUE(rt.shutdown(10s));
  out.expect_complete();
}

TEST_F(Follow, ARenamedFileIsReadUntilItHasBeenQuietForTheGraceAndThenItsLastLineIsEnded) {
  auto out = follow("");
  const Writer slow{path, O_APPEND};
  fs::remove(path);
  scratch.write(path, "new\n");
  EXPECT_EQ(news(out), Texts{"new"});
  for (int round = 0; round < 3; ++round) {
    slow.write("la");
    EXPECT_EQ(news(out, 4s), Texts{});
    slow.write("te\n");
    EXPECT_EQ(news(out), Texts{"late"});
  }
  slow.write("last");
  const auto descriptors = open_descriptors();
  EXPECT_EQ(news(out, 6s), Texts{"last"});
  EXPECT_LT(open_descriptors(), descriptors);
}

TEST_F(Follow, FromTheEndIsFromWhenRunReturnsAndBeginsWithAWholeLine) {
  scratch.write(path, "old\nne");
  auto out = lagging({.from_end = true});
  scratch.append(path, "w\n");
  fs::rename(path, scratch / "old");
  scratch.write(path, "newer\n");
  EXPECT_EQ(catch_up(out), (Texts{"new", "newer"}));
}

TEST_F(Follow, AMissingFileFailsTheStream) {
  lagging().request(1).expect_failure<IoError>("cannot open " + path);
}

TEST_F(Follow, HoldsALineBackUntilItHasReachedAMegabyte) {
  const std::string line((1 << 20) - 1, 'x');
  auto out = probe(Source<Bytes>{file::follow(scratch.write(path, line))});
  out.request(2).expect_nothing();
  scratch.append(path, "y");
  EXPECT_TRUE(news(out) == Texts{line + 'y'});
}

TEST_F(Follow, AnEndlessLineIsPassedOnForTheFramerToRefuse) {
  follow(std::string(3'000'000, 'x')).expect_failure<FramingError>("line 1 is longer");
}

TEST_F(Follow, PassesAHoleOfAnySize) {
  auto out = follow("first\n");
  EXPECT_EQ(news(out), Texts{"first"});
  const Writer writer{path, 0};
  for (const off_t size : {off_t{6}, off_t{3'000'000}, off_t{100'000'000'000}}) {
    fs::resize_file(path, 0);
    writer.seek(size);
    writer.write("after " + std::to_string(size) + '\n');
    EXPECT_EQ(news(out), Texts{"after " + std::to_string(size)});
  }
}

TEST_F(Follow, RepeatsNothingWhenAWriterTakesBackHalfALine) {
  auto out = follow("1\n2\nhal");
  EXPECT_EQ(news(out), (Texts{"1", "2"}));
  fs::resize_file(path, 4);
  scratch.append(path, "3\n");
  EXPECT_EQ(news(out), Texts{"3"});
}

TEST_F(Follow, MissesNoneOfMoreRotationsThanItHasDescriptorsFor) {
  const Limit few{RLIMIT_NOFILE, 64};
  scratch.write(path, "");
  auto out = lagging();
  Texts lines;
  Texts elements;
  for (int i = 0; i < 300; ++i) elements.push_back(lines.emplace_back(std::to_string(i)) + '\n');
  written(rt, chunks(elements), file::rotate(path, {.max_bytes = 1, .sync = false}));
  EXPECT_EQ(catch_up(out), lines);
  EXPECT_THAT(losses, IsEmpty());
}

TEST_F(Follow, GoesWhereALinkLeadsAndRotatesWithItsTarget) {
  for (const char* directory : {"a", "b"}) fs::create_directory(scratch / directory);
  fs::create_symlink(scratch.write("a/0.log", "1\n"), path);
  auto out = lagging();
  for (const char* line : {"2\n", "3\n"}) {
    fs::rename(scratch / "a/0.log", scratch / "a/before " + line);
    scratch.write("a/0.log", line);
  }
  EXPECT_EQ(catch_up(out), (Texts{"1", "2", "3"}));
  fs::remove(path);
  fs::create_symlink(scratch.write("b/1.log", "4\n"), path);
  EXPECT_EQ(news(out), Texts{"4"});
}

TEST_F(Follow, TakesNoNeighbourOrBackupForARotation) {
  auto out = follow("");
  scratch.write("app.log.err", "other\n");
  scratch.append(path, "1\n");
  fs::copy_file(path, path + ".1");
  fs::rename(path, scratch / "away");
  fs::rename(scratch / "away", path);
  scratch.append(path, "2\n");
  EXPECT_EQ(news(out), (Texts{"1", "2"}));
  EXPECT_THAT(losses, IsEmpty());
}

TEST_F(Follow, SaysWhichLinesAreGoneAndGoesOn) {
  const StalledWatching stalled;
  scratch.write(path, "unread\n");
  auto out = lagging();
  scratch.write(path, "kept\n");
  EXPECT_EQ(catch_up(out), Texts{"kept"});
  for (const char* line : {"deleted\n", "last\n"}) {
    fs::remove(path);
    scratch.write(path, line);
  }
  EXPECT_EQ(news(out), Texts{"last"});
  EXPECT_THAT(losses,
              ElementsAre("file::follow has lost at least 7 bytes of " + path +
                              ": it was truncated, and no copy of it was found",
                          HasSubstr("may have lost lines of " + path + ": a rotated file was deleted")));
}

TEST_F(Follow, WhatIsWrittenAfterATruncationIsNotCountedAsPartOfWhatCameBefore) {
  scratch.write(path, "1\n");
  detail::Generation generation{std::make_shared<detail::TrackedFile>()};
  generation.source->file = detail::OpenFile{path, O_RDONLY};
  generation.measure();
  scratch.append(path, "2\n");
  generation.measure();
  scratch.write(path, "longer than it was\n");
  generation.measure();
  EXPECT_EQ(generation.seen_after(0), 4U);
}

TEST_F(Follow, ALossIsLoggedUnlessAHandlerIsGivenWhichMayFailTheStream) {
  CapturedLog log;
  scratch.write(path, "unread\n");
  auto logged = probe(Source<Bytes>{file::follow(path)});
  auto strict =
      probe(Source<Bytes>{file::follow(path, {.on_loss = [](const file::Loss&) { throw Boom{}; }})});
  scratch.write(path, "new\n");
  logged.request(1).expect(Bytes{"new\n"});
  EXPECT_THAT(log.text(), HasSubstr("has lost at least 7 bytes of " + path));
  strict.request(1).expect_failure<Boom>();
}

TEST_F(Follow, ReadsANamedPipeFromOneWriterAfterAnother) {
  ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
  auto out = lagging();
  Writer{path, 0}.write("1\ntw");
  EXPECT_EQ(catch_up(out), Texts{"1"});
  const Writer second{path, 0};
  second.write("o\n");
  EXPECT_EQ(news(out), Texts{"two"});
  second.write("3\n");
  out.expect(Bytes{"3"});
}

class Logrotate : public Follow {
 protected:
  Logrotate() { fs::create_directory(scratch / "old"); }

  void rotate(const std::string& directives) {
    const std::string rules = scratch.write("rules", path + " {\nrotate 9\n" + directives + "\n}\n");
    fs::permissions(rules, fs::perms::owner_read | fs::perms::owner_write);
    const std::string command = "PATH=$PATH:/usr/sbin logrotate --force --state /dev/null '" + rules + "'";
    ASSERT_EQ(std::system(command.c_str()), 0);
  }
};

class LogrotateMode : public Logrotate, public testing::WithParamInterface<const char*> {};

TEST_P(LogrotateMode, LosesNoLineOfAConsumerThatKeepsUp) {
  auto out = follow("");
  for (const std::string round : {"a", "b", "c"}) {
    scratch.append(path, round + "1\n");
    EXPECT_EQ(news(out), Texts{round + '1'});
    scratch.append(path, round + "2\n");
    rotate(GetParam());
    EXPECT_EQ(news(out), Texts{round + '2'});
  }
  EXPECT_THAT(losses, IsEmpty());
}

TEST_P(LogrotateMode, LosesNoLineOfAConsumerThatLagsEvenIfItCannotLookMeanwhile) {
  for (const bool stall : {false, true}) {
    const auto stalled = stall ? std::make_unique<StalledWatching>() : nullptr;
    scratch.write(path, "");
    auto out = lagging();
    Texts lines;
    for (const std::string round : {"a", "b", "c", "d"}) {
      if (!lines.empty()) rotate(GetParam());
      scratch.append(path, lines.emplace_back(round + (stall ? "!" : "")) + '\n');
    }
    EXPECT_EQ(catch_up(out), lines);
    EXPECT_THAT(losses, IsEmpty());
    out.cancel();
    rt.settle();
  }
}

const std::array modes{"create",
                       "nocreate",
                       "create\ncompress",
                       "create\ncompress\ndelaycompress",
                       "create\nextension .log",
                       "create\nolddir old",
                       "renamecopy",
                       "renamecopy\nolddir old\ncompress",
                       "copy",
                       "copytruncate",
                       "copytruncate\ncompress",
                       "copytruncate\ncompress\ndelaycompress",
                       "copytruncate\nolddir old",
                       "copytruncate\nolddir old\ncompress"};

std::string mode_name(const testing::TestParamInfo<const char*>& mode) {
  std::string name = mode.param;
  std::ranges::replace_if(
      name, [](char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Each, LogrotateMode, testing::ValuesIn(modes), mode_name);

TEST_F(Logrotate, ACopyIsFoundWhereNoEventTellsOfIt) {
  const StalledWatching stalled;
  scratch.write(path, "unread\n");
  auto out = lagging();
  rotate("copytruncate\ncompress\nolddir late\ncreateolddir");
  EXPECT_EQ(catch_up(out), Texts{"unread"});
  EXPECT_THAT(losses, IsEmpty());
}

TEST_F(Logrotate, ALineThatCopytruncateCutsInTwoIsWholeWithOrWithoutAHole) {
  for (const int flags : {O_APPEND, 0}) {
    auto out = follow("");
    const Writer writer{path, flags};
    writer.write("1\ntw");
    rotate("copytruncate\ndateext\ndateformat -%Y%m%d-" + std::to_string(flags));
    writer.write("o\n");
    EXPECT_EQ(news(out), (Texts{"1", "two"}));
    EXPECT_THAT(losses, IsEmpty());
    out.cancel();
    rt.settle();
  }
}

TEST_F(Logrotate, CopytruncateThatKeepsNoCopyIsALoss) {
  scratch.write(path, "unread\n");
  auto out = lagging();
  rotate("copytruncate\nrotate 0");
  EXPECT_EQ(catch_up(out), Texts{});
  EXPECT_THAT(losses, ElementsAre(HasSubstr("at least 7 bytes")));
}

}  // namespace
}  // namespace penstock::file_follow_test
