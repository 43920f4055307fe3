// Reads the files of a queue, a save, and bytes of one shape as another. The first byte chooses which. Since
// random bytes would fail the first checksum, the rest of an input also makes records and headers whose
// checksums are right.
#include <penstock/core/checkpoint/save.hpp>
#include <penstock/core/codec/codec.hpp>
#include <penstock/core/log.hpp>
#include <penstock/durable/detail/checksum.hpp>
#include <penstock/durable/detail/queue_log.hpp>
#include <penstock/durable/detail/save_store.hpp>

#include <cstdlib>
#include <map>

#include "durable/simulated_disk.hpp"

namespace {

using namespace penstock;
using namespace penstock::detail;

struct Sample {
  std::string name;
  std::optional<std::int16_t> level;
  std::vector<std::variant<bool, std::map<char, Bytes>>> parts;
};

void check(bool holds) {
  if (!holds) std::abort();
}

/// Hands out the input, and then zeros.
struct Script {
  std::size_t number() {
    const std::string byte = take(1);
    return byte.empty() ? 0 : static_cast<unsigned char>(byte[0]);
  }
  std::string take(std::size_t length) {
    std::string taken{rest.substr(0, length)};
    rest.remove_prefix(taken.size());
    return taken;
  }
  std::string line() {
    std::string taken = take(rest.find('\n'));
    take(1);
    return taken;
  }

  std::string_view rest;
};

QueueLog open(SimulatedDisk& disk) { return {disk.folder(), shape<Sample>(), 330}; }

void append(QueueLog& log, std::string_view element) {
  std::string record;
  add_record(record, element);
  log.append(record);
}

const std::string& usual_element() {
  static const std::string element = encode(Sample{"a", 1, {true}});
  return element;
}

const std::map<std::string, std::string>& usual_files() {
  static const auto files = [] {
    SimulatedDisk disk;
    QueueLog log = open(disk);
    for (int i = 0; i < 9; ++i) append(log, usual_element());
    return disk.files();
  }();
  return files;
}

void add_sealed(std::string& file, std::uint64_t first, std::uint32_t index, const std::string& payload) {
  const std::size_t offset = file.size();
  add_record(file, payload);
  seal_record(&file[offset], index, first + offset);
}

/// Returns whether it has made something with a right checksum.
bool edit(SimulatedDisk& disk, Script& script) {
  const auto& [name, content] =
      *std::next(disk.names.begin(), std::ssize(disk.names) * script.number() / 256);
  std::string& file = content->bytes;
  const std::uint64_t first = Segment::of({name}).value_or(Segment{}).first;
  const std::size_t at = std::min(2 * script.number(), file.size());
  switch (script.number() % 7) {
    case 0:
      file.replace(at, script.number() % 32, script.line());
      return false;
    case 1:
      file.resize(at);
      return false;
    case 2:
      disk.names.erase(std::string{name});
      return false;
    case 3:
      add_sealed(file, first, static_cast<std::uint32_t>(at / 2) - 3, script.line());
      return true;
    case 4:
      file = records_about_file("PNSTQUEU" + script.line(), first);
      return true;
    case 5:
      disk.put(script.line(), file);
      return true;
    default: {
      const SegmentHeading heading{.shape = script.line()};
      const Segment segment{at / 2, checksum(heading.shape)};
      std::string made = heading.records(segment);
      add_sealed(made, segment.first, 0, script.line());
      disk.put(segment.name(), made);
      return true;
    }
  }
}

void decode(const QueueChunk& chunk, const Bytes& element) try {
  Reader in = Reader::of_own(chunk.translation ? Bytes{chunk.translation->applied_to(element)} : element);
  read<Sample>(in);
} catch (const Malformed&) {
}

/// Damage alone never keeps a queue from opening, and never changes an element.
void read_queue(Script script) {
  SimulatedDisk disk;
  for (const auto& [name, bytes] : usual_files()) disk.put(name, bytes);
  bool forged = false;
  for (int edits = 0; edits < 12 && !script.rest.empty() && !disk.names.empty(); ++edits)
    forged |= edit(disk, script);
  try {
    QueueLog log = open(disk);
    append(log, "later");
    Bytes last;
    for (std::uint64_t from = log.bounds().head; from < log.bounds().end;) {
      const QueueChunk chunk = log.read(from);
      check(chunk.first >= from && chunk.end() > from);
      for (const Bytes& element : chunk.elements) {
        check(forged || element == usual_element() || element == "later");
        decode(chunk, last = element);
      }
      log.remove_before(from = chunk.end());
    }
    check(last == "later");
  } catch (const Malformed&) {
    check(forged);
  }
}

void read_save(Script script, bool with_checksums) {
  std::string file{script.rest};
  if (with_checksums) {
    file = script.take(20);
    put(file, checksum(script.rest));
    put(file, checksum(file));
    file += script.rest;
  }
  SimulatedDisk disk;
  disk.put("save", file);
  const std::optional<Bytes> payload = SaveStore{disk.folder()}.load();
  check(payload && file.size() >= 28 && *payload == file.substr(28));
  const Save save = decode_save(*payload);
  check(decode_save(Bytes{encode_save(save)}).stages.size() == save.stages.size());
}

/// What a translation makes is a value of the shape that it is to.
void translate(Script script) {
  const std::string from = script.line();
  const std::string to = script.line();
  const auto translation = Translation::between(from, to);
  check(translation.has_value() == Translation::misfit(from, to).empty());
  if (!translation) return;
  const Bytes made{translation->applied_to(Bytes::copy_of(script.rest))};
  try {
    const auto same = Translation::between(to, to);
    check(same && made == same->applied_to(made));
  } catch (const Malformed&) {
    std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  set_log_handler([](std::string_view /*about damage*/) {});
  Script script{{reinterpret_cast<const char*>(data), size}};
  switch (script.number() % 4) {
    case 0:
      read_queue(script);
      break;
    case 1:
      translate(script);
      break;
    case 2:
      read_save(script, true);
      break;
    default:
      read_save(script, false);
  }
  return 0;
} catch (const Malformed&) {  // the one way in which bad bytes may be refused
  return 0;
}
