#include <penstock/io/detail/file_generation.hpp>

#include <algorithm>
#include <cerrno>

namespace penstock::detail {
namespace {

/// Where the text of a file begins, if it has any. A writer without O_APPEND goes on at its old offset
/// after a truncation, and so leaves a hole of zeros before that.
std::optional<std::uint64_t> start_of_text(const OpenFile& file) {
  for (std::uint64_t offset = 0;;) {
    const std::string bytes = file.text_at(offset, std::size_t{16} * 1024);
    if (bytes.empty()) return std::nullopt;
    if (const auto at = bytes.find_first_not_of('\0'); at != std::string::npos) return offset + at;
    offset += bytes.size();
    const off_t data = ::lseek(file.descriptor(), static_cast<off_t>(offset), SEEK_DATA);
    if (data < 0 && errno == ENXIO) return std::nullopt;
    if (data >= 0) offset = static_cast<std::uint64_t>(data);
  }
}

}  // namespace

std::uint64_t Generation::seen_after(std::uint64_t offset) const {
  return size - std::min(size, std::max(offset, head.offset));
}

// The head has no half line, since a writer that meets a full disk may take that back.
void Generation::measure() {
  const struct stat status = file().status();
  const auto present_size = static_cast<std::uint64_t>(status.st_size);
  // A truncation may come at any moment. The size is this generation's only if the head is there after it.
  if (present_size > size && !head.is_in(file())) return;
  const bool head_may_grow = size < head.offset + Excerpt::longest && present_size > size;
  size = std::max(size, present_size);
  if (head.bytes.empty()) {
    head_time = time_modified(status);
    const auto start = start_of_text(file());
    if (!start) return;
    head.offset = *start;
  } else if (!head_may_grow) {
    return;
  }
  std::string text = file().text_at(head.offset, Excerpt::longest);
  if (text.size() < Excerpt::longest || text.find('\n') != std::string::npos)
    text.resize(text.rfind('\n') + 1);
  if (text.starts_with(head.bytes)) head.bytes = std::move(text);
}

bool Generation::begins_as(const OpenFile& copy) const {
  const std::string text = copy.text_at(head.offset, head.bytes.size());
  return !text.empty() && head.bytes.starts_with(text);
}

bool continues(const OpenFile& file, const OpenFile& copy) {
  const std::uint64_t size = copy.size();
  const std::uint64_t offset = size - std::min<std::uint64_t>(size, Excerpt::longest);
  return Excerpt{offset, copy.text_at(offset, Excerpt::longest)}.is_in(file);
}

}  // namespace penstock::detail
