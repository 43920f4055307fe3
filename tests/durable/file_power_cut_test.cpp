// This file defines fdatasync in the C library's stead, so Penstock's syncs come here.

#include <penstock/format/framing.hpp>

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include "saved_files.hpp"

namespace penstock::file_power_cut_test {
namespace {

namespace fs = std::filesystem;
using namespace saved_files;

/// Knows how much of each file has been synced while it exists, and has the power fail at one sync.
class Power {
 public:
  static inline std::atomic<Power*> current{nullptr};

  explicit Power(int good_syncs) : syncs_left_(good_syncs) { current = this; }
  ~Power() { current = nullptr; }

  bool lasts_for_sync(int descriptor) {
    const std::lock_guard lock{mutex_};
    struct stat status {};
    if (syncs_left_-- <= 0 || ::fstat(descriptor, &status) != 0) return false;
    synced_[status.st_ino] = status.st_size;
    return true;
  }

  void drop_unsynced(const Scratch& scratch) {
    const std::lock_guard lock{mutex_};
    for (const auto& [name, text] : outputs(scratch)) {
      struct stat status {};
      ASSERT_EQ(::stat((scratch / name).c_str(), &status), 0);
      fs::resize_file(scratch / name, std::min(status.st_size, synced_[status.st_ino]));
    }
  }

 private:
  std::mutex mutex_;
  int syncs_left_;
  std::map<ino_t, off_t> synced_;
};

class FilePowerCut : public StreamTest {
 protected:
  Scratch scratch;
  CapturedLog log;
  const std::vector<FileSink> sinks{file::write(scratch / "out", {.sync = false}),
                                    file::append(scratch / "out", {.sync = false}),
                                    file::rotate(scratch / "out", {.max_bytes = 14, .sync = false})};
};

TEST_F(FilePowerCut, AtEachSyncLeavesWhatTheLastSaveNeeds) {
  const Source<Bytes> lines = file::read(scratch.write("in", numbers(8)), {.chunk_size = 10}) | paced() |
                              framing::lines() | as_lines();
  for (const FileSink& sink : sinks) {
    remove_outputs(scratch);
    (lines | sink).run(rt).get();
    const Contents whole = outputs(scratch);
    int good_syncs = 0;
    for (bool was_cut = true; was_cut; ++good_syncs) {
      remove_outputs(scratch);
      const SavesInMemory saves;
      {
        Power power{good_syncs};
        was_cut = (lines | sink).run(rt, saves).error() != nullptr;
        power.drop_unsynced(scratch);
      }
      if (was_cut) (lines | sink).run(rt, saves).get();
      ASSERT_EQ(outputs(scratch), whole) << "after " << good_syncs << " syncs";
    }
    EXPECT_GT(good_syncs, 4);
  }
}

TEST_F(FilePowerCut, AtEachSyncLosesNothingThatWasAcknowledged) {
  const auto line_of = flow::map([](int number) { return Bytes{"line " + std::to_string(number) + '\n'}; });
  constexpr int count = 5;
  for (const FileSink& sink : sinks) {
    for (int good_syncs = 0, acknowledged = 0; acknowledged < count; ++good_syncs) {
      ASSERT_LT(good_syncs, 4 * count);
      remove_outputs(scratch);
      Power power{good_syncs};
      const NumberLog broker;
      const auto done = (Source<Bytes>{broker.source() | line_of} | sink).run(rt);
      for (int end = 1; end <= count; ++end) {
        broker.extend_to(end, end == count);
        clock.advance(200ms);
      }
      static_cast<void>(done.error());
      power.drop_unsynced(scratch);

      std::string safe;
      for (const auto& [name, text] : outputs(scratch)) safe += text;
      acknowledged = broker.acknowledged();
      for (int number = 0; number < acknowledged; ++number)
        EXPECT_NE(safe.find("line " + std::to_string(number)), safe.npos) << good_syncs;
    }
  }
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int fdatasync(int descriptor) {
  Power* const power = Power::current;
  if (power == nullptr) return static_cast<int>(::syscall(SYS_fdatasync, descriptor));
  if (power->lasts_for_sync(descriptor)) return 0;
  errno = EIO;
  return -1;
}

}  // namespace penstock::file_power_cut_test
