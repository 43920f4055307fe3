// What the sinks leave in files: whole elements, headings, and rotated files.
#include <penstock/format/csv.hpp>

#include <gmock/gmock.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <map>
#include <support/emulation.hpp>
#include <thread>

#include "files.hpp"

namespace penstock::file_sink_test {
namespace {

using namespace files;
using Contents = std::map<std::string, std::string>;
using Calls = std::vector<unsigned>;
using testing::HasSubstr;

const Calls attribute_calls{SYS_fgetxattr, SYS_fsetxattr, SYS_fremovexattr};

/// Runs a stream on threads whose `refused` system calls fail as not supported.
std::string written_without(const Calls& refused, const Source<Bytes>& source, const FileSink& sink) {
  std::vector<sock_filter> filter{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (const unsigned call : refused) {
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOTSUP));
  }
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  std::string result;
  std::jthread{[&] {
    if (!refused.empty()) {
      ASSERT_EQ(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
      ASSERT_EQ(::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
    }
    testkit::VirtualRuntime rt;
    result = written(rt, source, sink);
  }}.join();
  return result;
}

Source<Bytes> headed(const std::string& heading, const Texts& rows) {
  std::vector<Bytes> all{Bytes::heading(heading)};
  for (const std::string& row : rows) all.emplace_back(row);
  return source::from(all);
}

class FileSinks : public StreamTest {
 protected:
  /// Every file but the hidden ones, in which a file system with no attributes has its notes.
  Contents contents(const std::string& directory = ".") {
    Contents all;
    for (const auto& entry : fs::directory_iterator{scratch / directory}) {
      const std::string name = entry.path().filename();
      if (!name.starts_with('.')) all[name] = scratch.read(entry.path());
    }
    return all;
  }

  /// Leaves a file as a kill does: a write has stopped at the end of a page, and nothing has tidied up.
  void kill_at_8192(Calls refused, const Source<Bytes>& source, const FileSink& sink) {
    refused.insert(refused.end(), {SYS_ftruncate, SYS_fremovexattr, SYS_unlinkat});
#ifdef SYS_unlink
    refused.push_back(SYS_unlink);
#endif
    const Limit limit{RLIMIT_FSIZE, 8192};
    written_without(refused, source, sink);
  }

  void send(SourceProbe<Bytes>& in, Bytes element) {
    in.send(std::move(element));
    rt.settle();
  }

  CapturedLog log;
  Scratch scratch;
  const std::string path = scratch / "app.log";
};

TEST_F(FileSinks, AFullDiskLeavesOnlyWholeElements) {
  for (const FileSink& sink :
       std::vector<FileSink>{file::write(path), file::append(path), file::rotate(path)}) {
    fs::remove(path);
    std::string failure;
    {
      const Limit limit{RLIMIT_FSIZE, 8};
      failure = written(rt, chunks({"abc", "def", "ghi"}), sink);
    }
    EXPECT_EQ(failure, "cannot write to " + path + ": File too large");
    written(rt, chunks({"jkl"}), file::append(path));
    EXPECT_EQ(scratch.read(path), "abcdefjkl");
  }
}

TEST_F(FileSinks, TheRunAfterAKillCutsOffHalfAnElementAndKeepsWholeLines) {
  SKIP_UNDER_QEMU("seccomp");
  const std::string row = std::string(999, 'x') + '\n';
  for (const Calls& refused : {Calls{}, attribute_calls}) {
    for (const FileSink& sink : std::vector<FileSink>{file::append(path), file::rotate(path)}) {
      fs::remove(path);
      kill_at_8192(refused, chunks(Texts(20, row)), sink);
      ASSERT_EQ(fs::file_size(path), 8192);
      written_without(refused, chunks({"next\n"}), sink);
      EXPECT_TRUE(scratch.read(path) == joined(Texts(8, row)) + "next\n");
      EXPECT_EQ(std::distance(fs::directory_iterator{scratch / "."}, {}), 1);
    }
  }
  EXPECT_THAT(log.text(), HasSubstr("cut 192 bytes from the end of " + path));
}

TEST_F(FileSinks, AfterAKillElementsThatAreNotLinesAreWholeToo) {
  SKIP_UNDER_QEMU("seccomp");
  for (const std::string& element : {noise(1000), joined(Texts(250, "abc\n"))}) {
    kill_at_8192({}, chunks(Texts(20, element)), file::write(path));
    ASSERT_EQ(fs::file_size(path), 8192);
    written(rt, chunks({element}), file::append(path));
    EXPECT_TRUE(scratch.read(path) == joined(Texts(fs::file_size(path) / 1000, element)));
  }
}

TEST_F(FileSinks, WhatSomeoneElseAddedAfterAKillIsNotCutOff) {
  SKIP_UNDER_QEMU("seccomp");
  kill_at_8192({}, chunks({std::string(20'000, 'x')}), file::append(path));
  scratch.append(path, "theirs\n");
  written(rt, chunks({"ours\n"}), file::append(path));
  EXPECT_TRUE(scratch.read(path) == std::string(8192, 'x') + "theirs\nours\n");
}

TEST_F(FileSinks, ALineIsNotJoinedToOneThatSomeoneElseLeftUnfinished) {
  const auto appended = [&](const std::string& old, const std::string& element) {
    fs::remove(path);
    written(rt, chunks({element}), file::append(scratch.write(path, old)));
    return scratch.read(path);
  };
  EXPECT_EQ(appended("1,20\n2,21", "3,22\n"), "1,20\n2,21\n3,22\n");
  EXPECT_THAT(log.text(), HasSubstr(path + " ended within a line"));
  EXPECT_EQ(appended("hal", "f\nand more\n"), "half\nand more\n");
  EXPECT_EQ(appended("\x01\x02", "A\n"),
            "\x01\x02"
            "A\n");
}

TEST_F(FileSinks, AppendWritesAHeadingOnlyWhereTheRowsNeedIt) {
  for (const char* row : {"1\n", "2\n"}) written(rt, headed("a\n", {row}), file::append(path));
  EXPECT_EQ(scratch.read(path), "a\n1\n2\n");
  for (const char* heading : {"ab\n", "a\n"}) written(rt, headed(heading, {"3\n"}), file::append(path));
  EXPECT_EQ(scratch.read(path), "a\n1\n2\nab\n3\na\n3\n");

  written(rt, headed("a\n", {"2\n"}),
          file::append(scratch.write("saved",
                                     "\xEF\xBB\xBF"
                                     "a\r\n1\r\n")));
  EXPECT_EQ(scratch.read("saved"),
            "\xEF\xBB\xBF"
            "a\r\n1\r\n2\n");
}

using Rotate = FileSinks;

TEST_F(Rotate, SplitsNoElementAndGoesOnInTheNextRun) {
  EXPECT_EQ(written(rt, chunks({"aa", "bb", "c", "dddddd", "e"}), file::rotate(path, {.max_bytes = 4})),
            "12");
  EXPECT_EQ(written(rt, chunks({"f", "ggg"}), file::rotate(path, {.max_bytes = 4})), "4");
  EXPECT_EQ(contents(), (Contents{{"app.000001.log", "aabb"},
                                  {"app.000002.log", "c"},
                                  {"app.000003.log", "dddddd"},
                                  {"app.000004.log", "ef"},
                                  {"app.log", "ggg"}}));
}

TEST_F(Rotate, DeletesOnlyItsOwnFilesAcrossRunsOnAnyFileSystem) {
  SKIP_UNDER_QEMU("seccomp");
  for (const Calls& refused : {Calls{}, attribute_calls}) {
    const std::string home = std::to_string(refused.size());
    fs::create_directory(scratch / home);
    Contents expected;
    for (const char* name : {"app.20240530.log", "app.240531.log", "app.7.log", "app.000002.log"}) {
      scratch.write(home + '/' + name, expected[name] = "theirs");
    }
    const FileSink sink = file::rotate(scratch / home + "/app.log", {.max_bytes = 1, .keep = 2});
    written_without(refused, chunks({"a", "b", "c"}), sink);
    written_without(refused, chunks({"d", "e"}), sink);
    expected.insert({{"app.000005.log", "c"}, {"app.000006.log", "d"}, {"app.log", "e"}});
    EXPECT_EQ(contents(home), expected);
    EXPECT_LE(std::distance(fs::directory_iterator{scratch / home}, {}), std::ssize(expected) + 2);
  }
}

TEST_F(Rotate, LeavesAFileThatTakesItsNextNameOrAnOldOne) {
  SourceProbe<Bytes> in;
  (in.source() | FileSink{file::rotate(path, {.max_bytes = 1, .keep = 1})}).run(rt);
  for (const char* element : {"a", "b"}) send(in, Bytes{element});
  scratch.write("app.000002.log", "theirs");
  fs::rename(scratch.write("new", "theirs too"), scratch / "app.000001.log");
  send(in, Bytes{"c"});
  EXPECT_EQ(contents(), (Contents{{"app.000001.log", "theirs too"},
                                  {"app.000002.log", "theirs"},
                                  {"app.000003.log", "b"},
                                  {"app.log", "c"}}));
}

TEST_F(Rotate, RotatesTheFileThatALinkLeadsTo) {
  fs::create_directory(scratch / "disk");
  fs::create_symlink("disk/data.log", path);
  written(rt, chunks({"a", "b"}), file::rotate(path, {.max_bytes = 1}));
  EXPECT_TRUE(fs::is_symlink(path));
  EXPECT_EQ(contents("disk"), (Contents{{"data.000001.log", "a"}, {"data.log", "b"}}));
}

TEST_F(Rotate, BeginsAnewWithTheHeadingWhenItsFileIsMovedDeletedOrEmptied) {
  SourceProbe<Bytes> in;
  (in.source() | FileSink{file::rotate(path, {.max_bytes = 4})}).run(rt);
  send(in, Bytes::heading("h\n"));
  send(in, Bytes{"1\n"});
  fs::rename(path, scratch / "moved");
  send(in, Bytes{"2\n"});
  EXPECT_EQ(contents(), (Contents{{"app.log", "h\n2\n"}, {"moved", "h\n1\n"}}));
  fs::remove(path);
  send(in, Bytes{"3\n"});
  EXPECT_EQ(scratch.read(path), "h\n3\n");
  fs::resize_file(path, 0);
  send(in, Bytes{"4\n"});
  EXPECT_EQ(contents(), (Contents{{"app.log", "h\n4\n"}, {"moved", "h\n1\n"}}));
}

TEST_F(Rotate, EachCsvFileHasOneHeaderAcrossRunsAndNewColumnsBeginANewFile) {
  const auto run = [&](const std::string& column, const Texts& values) {
    std::vector<Texts> rows;
    for (const std::string& value : values) rows.push_back({value});
    const Source<Bytes> csv = source::from(rows) | format::to_csv({column}) | flow::boundary();
    written(rt, csv, file::rotate(path, {.max_bytes = 9}));
  };
  run("a", {"1", "2", "3"});
  run("a", {"4", "too long for a file"});
  run("b", {"5"});
  run("c", {"6"});
  Contents all = contents();
  for (auto& [name, text] : all) std::erase(text, '\r');
  std::string rows;
  for (const auto& [name, text] : all) rows += text.substr(0, 1) + ':' + text.substr(2);
  EXPECT_EQ(rows, "a:1\n2\n3\na:4\na:too long for a file\nb:5\nc:6\n");
}

TEST_F(Rotate, ByTimeEvenWhileIdleAndMakesNoEmptyFiles) {
  SourceProbe<Bytes> in;
  (in.source() | FileSink{file::rotate(path, {.every = 1h})}).run(rt);
  send(in, Bytes::heading("h\n"));
  send(in, Bytes{"1\n"});
  send(in, Bytes{"2\n"});
  clock.advance(1h);
  EXPECT_EQ(contents(), (Contents{{"app.000001.log", "h\n1\n2\n"}, {"app.log", "h\n"}}));
  clock.advance(5h);
  send(in, Bytes{"3\n"});
  EXPECT_EQ(contents(), (Contents{{"app.000001.log", "h\n1\n2\n"}, {"app.log", "h\n3\n"}}));
}

TEST_F(Rotate, AFileFromAnEarlierPeriodIsNotContinuedAfterARestart) {
  constexpr auto period = 24h * 365 * 40;  // from 2009 to 2049
  const FileSink sink = file::rotate(path, {.every = period});
  written(rt, chunks({"a"}), sink);
  written(rt, chunks({"b"}), sink);
  fs::last_write_time(path, fs::last_write_time(path) - period);
  written(rt, chunks({"c"}), sink);
  EXPECT_EQ(contents(), (Contents{{"app.000001.log", "ab"}, {"app.log", "c"}}));
}

}  // namespace
}  // namespace penstock::file_sink_test
