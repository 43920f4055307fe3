#include <penstock/interop/detail/last_reads.hpp>

#include <map>
#include <mutex>
#include <utility>

namespace penstock::detail {
namespace {

struct LastRead {
  std::weak_ptr<const void> stream;
  Future<Bytes> bytes;

  [[nodiscard]] bool is_of_no_use() const {
    return stream.expired() || (bytes.ready() && (bytes.error() || bytes.get().empty()));
  }
};

struct LastReads {
  std::mutex mutex;
  std::map<const void*, LastRead> by_stream;
  std::size_t size_to_sweep_at = 0;
};

LastReads& last_reads() {
  static auto* const all = new LastReads;  // never destroyed: a stage may outlive main
  return *all;
}

}  // namespace

void keep_last_read(const std::shared_ptr<const void>& stream, const Future<Bytes>& bytes) {
  LastReads& all = last_reads();
  const std::lock_guard lock{all.mutex};
  if (all.by_stream.size() >= all.size_to_sweep_at) {
    std::erase_if(all.by_stream, [](const auto& entry) { return entry.second.is_of_no_use(); });
    all.size_to_sweep_at = 2 * all.by_stream.size() + 8;
  }
  all.by_stream.insert_or_assign(stream.get(), LastRead{stream, bytes});
}

std::optional<Future<Bytes>> take_last_read(const void* stream) {
  LastReads& all = last_reads();
  const std::lock_guard lock{all.mutex};
  const auto entry = all.by_stream.extract(stream);
  if (!entry || entry.mapped().is_of_no_use()) return std::nullopt;
  return entry.mapped().bytes;
}

}  // namespace penstock::detail
