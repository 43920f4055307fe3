#include <penstock/io/detail/file_positions.hpp>

#include <penstock/io/detail/open_file.hpp>

#include <algorithm>

namespace penstock::detail {

bool Excerpt::is_in(const OpenFile& file) const { return file.text_at(offset, bytes.size()) == bytes; }

void Excerpt::pass(std::string_view following) {
  const std::uint64_t new_end = end() + following.size();
  bytes.append(following.substr(following.size() - std::min(following.size(), longest)));
  bytes.erase(0, bytes.size() - std::min(bytes.size(), longest));
  offset = new_end - bytes.size();
}

}  // namespace penstock::detail
