// The files of a queue, on a disk that fails.
#include <penstock/core/codec/codec.hpp>
#include <penstock/durable/detail/queue_log.hpp>
#include <penstock/durable/detail/queue_room.hpp>

#include "durable.hpp"

namespace penstock::queue_log_test {
namespace {

using detail::QueueLog;
using Texts = std::vector<std::string>;

constexpr std::size_t segment_bytes = 150;
constexpr std::size_t heading_bytes = 84;
constexpr std::size_t record_bytes = 18;  // for an element of two bytes

QueueLog open(SimulatedDisk& disk) { return {disk.folder(), "bytes", segment_bytes}; }

Texts texts(int first, int last) {
  Texts all;
  for (int i = first; i < last; ++i) all.push_back("e" + std::to_string(i));
  return all;
}

void append(QueueLog& log, const Texts& elements) {
  std::string records;
  for (const std::string& element : elements) detail::add_record(records, element);
  log.append(records);
}

Texts read_all(QueueLog& log) {
  Texts all;
  for (std::uint64_t from = log.bounds().head; from < log.bounds().end;) {
    const detail::QueueChunk chunk = log.read(from);
    for (const Bytes& element : chunk.elements) all.emplace_back(element);
    from = chunk.end();
  }
  return all;
}

bool is_in_order_within(const Texts& part, const Texts& whole) {
  auto at = whole.begin();
  return std::ranges::all_of(part, [&](const std::string& element) {
    at = std::find(at, whole.end(), element);
    return at != whole.end() && (++at, true);
  });
}

class QueueFiles : public testing::Test {
 protected:
  static constexpr int count = 10;

  QueueFiles() {
    SimulatedDisk disk;
    QueueLog log = open(disk);
    append(log, texts(0, count));
    files = disk.files();
  }

  /// Opens the queue with one file changed. Checks that it accounts for every element and goes on working,
  /// and returns how many it has lost.
  std::size_t lost_with(const std::string& name, const std::optional<std::string>& bytes) {
    SimulatedDisk disk;
    for (const auto& [other, whole] : files) {
      if (other != name || bytes) disk.put(other, other == name ? *bytes : whole);
    }
    QueueLog log = open(disk);
    append(log, {"later"});
    Texts found = read_all(log);
    EXPECT_EQ(found.back(), "later");
    found.pop_back();
    EXPECT_TRUE(is_in_order_within(found, texts(0, count)));
    EXPECT_EQ(found.size() + log.damaged(), count);
    read_all(log);
    EXPECT_EQ(found.size() + log.damaged(), count) << "damage is counted once";
    return log.damaged();
  }

  CapturedLog messages;
  std::map<std::string, std::string> files;
};

TEST_F(QueueFiles, AFlippedBitLosesAtMostTheElementThatItIsIn) {
  for (const auto& [name, whole] : files) {
    const std::size_t heading = name == "head" ? whole.size() : heading_bytes;
    for (std::size_t at = 0; at < whole.size(); ++at) {
      std::string flipped = whole;
      flipped[at] = static_cast<char>(flipped[at] ^ 1 << at % 8);
      ASSERT_EQ(lost_with(name, flipped), at < heading ? 0U : 1U) << name << " at " << at;
    }
  }
  EXPECT_THAT(messages.text(), HasSubstr("has lost 1 of its elements, from number 5 on"));
}

TEST_F(QueueFiles, ACutAtAnyByteLosesOnlyWhatIsBehindIt) {
  for (const auto& [name, whole] : files) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      const std::size_t gone = whole.size() - std::max(size, heading_bytes);
      const std::size_t expected = name == "head" ? 0 : (gone + record_bytes - 1) / record_bytes;
      ASSERT_EQ(lost_with(name, whole.substr(0, size)), expected) << name << " at " << size;
    }
  }
}

TEST_F(QueueFiles, AMissingFileLosesOnlyItsOwnElements) {
  ASSERT_EQ(files.size(), 4U);
  for (const auto& [name, whole] : files) {
    EXPECT_EQ(lost_with(name, std::nullopt),
              name == "head" ? 0 : (whole.size() - heading_bytes) / record_bytes);
  }
  EXPECT_THAT(messages.text(), HasSubstr("has lost its file `head`"));
}

TEST_F(QueueFiles, ARecordInsideAnElementIsNeverTakenForOne) {
  SimulatedDisk disk;
  QueueLog writer = open(disk);
  append(writer, {files.begin()->second});
  append(writer, {"next"});
  disk.names.begin()->second->bytes[heading_bytes] ^= 1;
  QueueLog log = open(disk);
  EXPECT_EQ(read_all(log), Texts{"next"});
}

TEST_F(QueueFiles, ANewerFormatIsRefusedAndLeftAlone) {
  SimulatedDisk disk;
  disk.put("head", detail::records_about_file("PNSTQUEU" + detail::encode(std::uint32_t{2}), 0));
  const auto before = disk.files();
  EXPECT_THAT(message_of<Malformed>([&] { open(disk); }), HasSubstr("head has version 2 of the format"));
  EXPECT_EQ(disk.files(), before);
}

TEST_F(QueueFiles, OpeningReadsOneSegment) {
  SimulatedDisk disk;
  QueueLog writer = open(disk);
  append(writer, texts(0, 500));
  disk.bytes_read = 0;
  EXPECT_EQ(open(disk).bounds().end, 500U);
  EXPECT_LT(disk.bytes_read, 4 * segment_bytes);
}

TEST_F(QueueFiles, AFullDiskFailsTheWriteAndTheQueueStillOpensAndEmpties) {
  for (std::size_t capacity = 0; capacity < 600; capacity += 7) {
    SimulatedDisk disk;
    disk.capacity = capacity;
    int written = 0;
    QueueLog writer = open(disk);
    EXPECT_THROW(for (;; ++written) append(writer, texts(written, written + 1)), IoError);

    QueueLog log = open(disk);
    EXPECT_EQ(read_all(log), texts(0, written));
    log.remove_before(log.bounds().end);
    EXPECT_EQ(disk.names.size(), 1U);
    disk.capacity = SIZE_MAX;
    append(log, {"later"});
    EXPECT_EQ(read_all(log), Texts{"later"});
  }
}

/// Writes, reads, removes and reopens, and notes what the queue has promised.
struct Workload {
  void run(SimulatedDisk& disk) {
    for (int opening = 0; opening < 2; ++opening) {
      std::optional<QueueLog> log;
      despite_failure([&] { log.emplace(disk.folder(), "bytes", segment_bytes); });
      if (!log) continue;
      for (const int batch : {1, 3, 9, 2}) {
        despite_failure([&] { add(*log, batch); });
        despite_failure([&] { consume(*log); });
      }
    }
  }

  void add(QueueLog& log, int batch) {
    const Texts elements = texts(offered, offered + batch);
    offered += batch;
    append(log, elements);
    owed.insert(owed.end(), elements.begin(), elements.end());
  }

  void consume(QueueLog& log) {
    const detail::QueueChunk chunk = log.read(log.bounds().head);
    if (chunk.elements.size() < 2) return;
    for (const Bytes& element : chunk.elements) std::erase(owed, element);
    log.remove_before(chunk.end());
  }

  static void despite_failure(const std::function<void()>& action) { message_of<IoError>(action); }

  /// Returns what the queue holds.
  Texts check(SimulatedDisk& disk) const {
    QueueLog log = open(disk);
    Texts found = read_all(log);
    EXPECT_TRUE(is_in_order_within(owed, found)) << "an element is lost";
    EXPECT_TRUE(is_in_order_within(found, texts(0, offered))) << "an element is out of order";
    EXPECT_EQ(log.bytes(), disk.size());
    return found;
  }

  int offered = 0;
  Texts owed;  // accepted, and not acknowledged
};

TEST_F(QueueFiles, APowerCutAtAnyCallLosesNothingThatWasAccepted) {
  std::mt19937 random{1};
  std::size_t calls = 0;
  for (bool cut = true; cut && !HasFailure(); ++calls) {
    for (int manner = 0; manner < 6; ++manner) {
      SimulatedDisk disk;
      disk.stop_after(calls);
      Workload workload;
      workload.run(disk);
      cut = disk.has_failed();
      manner == 0 ? disk.restart() : manner == 1 ? disk.cut_power() : disk.cut_power(random);
      const Texts found = workload.check(disk);
      disk.cut_power();
      EXPECT_EQ(workload.check(disk), found) << "what has been read must stay, at call " << calls;
    }
  }
  EXPECT_GT(calls, 100U);
}

TEST_F(QueueFiles, OneCallThatFailsLosesNothingThatWasAccepted) {
  for (std::size_t calls = 0; !HasFailure(); ++calls) {
    SimulatedDisk disk;
    disk.fail_once_after(calls);
    Workload workload;
    workload.run(disk);
    if (!disk.has_failed()) break;
    disk.cut_power();
    workload.check(disk);
  }
}

TEST(QueueRoom, TheLargestElementFitsBesideASegmentThatIsAlmostFull) {
  for (std::size_t shape = 2; shape < 400; shape += 13) {
    for (std::uint64_t max_bytes = 1024; max_bytes < 100'000; max_bytes += max_bytes / 50) {
      std::optional<detail::QueueRoom> room;
      message_of<std::invalid_argument>([&] { room.emplace(max_bytes, std::string(shape, 'x')); });
      if (!room) continue;
      const std::uint64_t in_files = detail::QueueBounds{}.records().size() + room->segment_bytes() - 1;
      ASSERT_TRUE(room->fits(in_files, sizeof(detail::RecordHeader) + room->largest_element())) << max_bytes;
    }
  }
}

}  // namespace
}  // namespace penstock::queue_log_test
