#include <penstock/format/framing.hpp>
#include <penstock/format/gzip.hpp>

#include <gmock/gmock.h>

#include "saved_files.hpp"

namespace penstock::following_test {
namespace {

namespace fs = std::filesystem;
using namespace saved_files;
using testing::ElementsAre;
using testing::HasSubstr;

class SavedFollow : public StreamTest {
 protected:
  /// Follows the log into `out` for a time, and stops with no last save. Returns all that is in `out`.
  std::string follow(
      Duration time = 1500ms, const std::function<void()>& meanwhile = [] {}) {
    options.on_loss = [this](const file::Loss& loss) { losses.push_back(loss.message); };
    const Source<Bytes> log = file::follow(scratch / "app.log", options);
    const auto done = (log | step | FileSink{file::write(scratch / "out")}).run(rt, saves);
    clock.advance(200ms);
    meanwhile();
    clock.advance(time);
    done.cancel();
    done.wait();
    return scratch.read("out");
  }

  void add(const std::string& text) { scratch.append("app.log", text); }
  /// As logrotate does with `rotate 9`.
  void shift() {
    for (int number = 8; number > 0; --number) {
      for (const char* ending : {"", ".gz"}) {
        const std::string from = scratch / ("app.log." + std::to_string(number) + ending);
        if (fs::exists(from)) fs::rename(from, scratch / ("app.log." + std::to_string(number + 1) + ending));
      }
    }
  }
  void rename() {
    shift();
    fs::rename(scratch / "app.log", scratch / "app.log.1");
    add("");
  }
  void copy_and_truncate() {
    shift();
    scratch.write("app.log.1", scratch.read("app.log"));
    fs::resize_file(scratch / "app.log", 0);
  }
  void compress(const std::string& name) {
    scratch.write(name + ".gz",
                  joined(outcome(rt, chunks({scratch.read(name)}) | ByteFlow{compression::gzip()})));
    fs::last_write_time(scratch / (name + ".gz"), fs::last_write_time(scratch / name));
    fs::remove(scratch / name);
  }
  /// Makes all files older, as the time between two rotations does.
  void age() {
    for (const auto& entry : fs::directory_iterator{scratch / ""})
      fs::last_write_time(entry, fs::last_write_time(entry) - 1h);
  }

  Scratch scratch;
  SavesInMemory saves;
  file::FollowOptions options;
  ByteFlow step = framing::lines() | as_lines();
  Texts losses;
};

TEST_F(SavedFollow, GoesOnAfterTheLastSavedLineThoughItHadReadAhead) {
  step = step | paced();
  add("a\nb\nc\nd\nhalf");
  EXPECT_EQ(follow(2s), "a\nb\n");
  add(" a line\n");
  EXPECT_EQ(follow(10s), "a\nb\nc\nd\nhalf a line\n");
}

TEST_F(SavedFollow, FromEndHoldsOnlyForTheFirstRun) {
  options.from_end = true;
  add("old\n");
  EXPECT_EQ(follow(0s), "");
  add("new\n");
  EXPECT_EQ(follow(), "new\n");
}

TEST_F(SavedFollow, ReadsTheFilesThatWereRenamedAndCompressedWhileItWasDown) {
  scratch.write("app.log.1", "from before\n");
  add("a\n");
  follow();
  for (const char* line : {"b\n", "c\n", "d\n"}) {
    add(line);
    rename();
  }
  compress("app.log.3");
  compress("app.log.2");
  add("e\n");
  scratch.write("app.log.bak", "e\n");
  scratch.write("app-2.log", "another log\n");
  fs::create_directory(scratch / "other");
  scratch.write("other/app.log", "another log\n");
  scratch.write("other/app.log.1", "another log\n");
  EXPECT_EQ(follow(), "a\nb\nc\nd\ne\n");
  add("f\n");
  EXPECT_EQ(follow(10s), "a\nb\nc\nd\ne\nf\n");
  EXPECT_EQ(follow(), "a\nb\nc\nd\ne\nf\n");
  EXPECT_EQ(losses, Texts{});
}

TEST_F(SavedFollow, ReadsTheCopiesOfALogThatWasTruncatedWhileItWasDown) {
  add("a\n");
  follow();
  add("b\nhalf");
  copy_and_truncate();
  add(" a line\n");
  copy_and_truncate();
  add("c\n");
  EXPECT_EQ(follow(), "a\nb\nhalf a line\nc\n");
  EXPECT_EQ(losses, Texts{});
}

TEST_F(SavedFollow, TellsFilesWithTheSameHeaderApart) {
  add("header\n");
  follow();
  add("a\n");
  rename();
  compress("app.log.1");
  add("header\nb\n");
  EXPECT_EQ(follow(), "header\na\nheader\nb\n");
}

TEST_F(SavedFollow, KeepsItsPlaceInARenamedFileAndInAnEmptyOne) {
  add("a\n");
  follow(1500ms, [&] { rename(); });
  scratch.append("app.log.1", "late\n");
  add("b\n");
  rename();
  add("c\n");
  EXPECT_EQ(follow(), "a\nlate\nb\nc\n");
  EXPECT_EQ(losses, Texts{});
}

TEST_F(SavedFollow, MayBeKilledAgainWhileItCatchesUp) {
  std::string all;
  add(all += "first\n");
  follow();
  for (int file = 0; file < 5; ++file) {
    const std::string line = std::to_string(file) + '\n';
    add(line);
    all += line;
    file % 2 == 0 ? rename() : copy_and_truncate();
  }
  step = step | paced();
  for (int kill = 0; kill < 4; ++kill) follow();
  EXPECT_EQ(follow(10s), all);
  EXPECT_EQ(losses, Texts{});
}

TEST_F(SavedFollow, AFileThatIsGoneIsALossAndTheNewerOnesAreRead) {
  scratch.write("app.log.1", "from before\n");
  age();
  add("a\n");
  age();
  follow();
  add("lost\n");
  rename();
  add("b\n");
  rename();
  add("c\n");
  fs::remove(scratch / "app.log.2");
  EXPECT_EQ(follow(), "a\nb\nc\n");
  EXPECT_THAT(losses, ElementsAre(HasSubstr("may have lost lines")));
}

TEST_F(SavedFollow, ALaterFileThatIsGoneIsALossToo) {
  std::string all;
  add(all += "first\n");
  follow();
  for (const std::string gone : {"1", "2"}) {
    for (const std::string number : {"3", "2", "1"}) {
      rename();
      const std::string line = gone + " of " + number + '\n';
      add(line);
      if (number != gone) all += line;
    }
    rename();
    add("live " + gone + '\n');
    all += "live " + gone + '\n';
    fs::remove(scratch / ("app.log." + gone));
    EXPECT_EQ(follow(10s), all);
    EXPECT_EQ(follow(), all);
    EXPECT_THAT(std::exchange(losses, {}), ElementsAre(HasSubstr("a rotated file was deleted")));
  }
}

TEST_F(SavedFollow, NumbersThatCountUpShowAGapAndDatesDoNot) {
  std::string all;
  add(all += "first\n");
  follow();
  const auto rotate_to = [&](const Texts& names) {
    for (const std::string& name : names) {
      fs::rename(scratch / "app.log", scratch / name);
      add(name + '\n');
      all += name + '\n';
    }
    EXPECT_EQ(follow(10s), all);
    return std::exchange(losses, {}).size();
  };
  EXPECT_EQ(rotate_to({"app.000008.log", "app.000009.log", "app.000010.log"}), 0U);
  EXPECT_EQ(rotate_to({"app.000011.log", "app.000013.log"}), 1U);
  EXPECT_EQ(rotate_to({"app.log-20240530", "app.log-20240603"}), 0U);
}

}  // namespace
}  // namespace penstock::following_test
