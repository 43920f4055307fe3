#include <penstock/io/detail/file_note.hpp>

#include <fcntl.h>
#include <sys/xattr.h>

#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>

namespace penstock::detail {
namespace {

// The text is followed by zeros. A hidden file holds all of it, so that one write replaces the note.
using NoteText = std::array<char, NAME_MAX + 1>;

constexpr int note_modes = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;

}  // namespace

FileNote::FileNote(const OpenFile& file, const char* topic)
    : file_(file), topic_(topic), attribute_(std::string{"user.penstock."} + topic) {}

std::string FileNote::read() const {
  NoteText text{};
  auto length = ::fgetxattr(file_.descriptor(), attribute_.c_str(), text.data(), text.size() - 1);
  if (length < 0 && errno == ENOTSUP) {
    const Descriptor hidden{::open(hidden_path().c_str(), O_RDONLY | note_modes)};
    length = ::read(hidden.get(), text.data(), text.size() - 1);
  }
  return length > 0 ? text.data() : "";
}

bool FileNote::write(std::string_view text) {
  if (!hidden_) {
    if (write_as_attribute(text)) return true;
    if (errno != ENOTSUP) return false;
    hidden_ = Descriptor{::open(hidden_path().c_str(), O_WRONLY | O_CREAT | note_modes, 0666)};
  }
  NoteText padded{};
  text.copy(padded.data(), padded.size() - 1);
  return ::pwrite(hidden_.get(), padded.data(), padded.size(), 0) == std::ssize(padded);
}

bool FileNote::write_as_attribute(std::string_view text) noexcept {
  return ::fsetxattr(file_.descriptor(), attribute_.c_str(), text.data(), text.size(), 0) == 0;
}

void FileNote::remove() noexcept {
  ::fremovexattr(file_.descriptor(), attribute_.c_str());
  if (!hidden_path_.empty()) ::unlink(hidden_path_.c_str());
  hidden_ = Descriptor{};
}

const std::string& FileNote::hidden_path() const {
  if (!hidden_path_.empty()) return hidden_path_;
  std::error_code gone;
  const std::filesystem::path real = std::filesystem::canonical(file_.path(), gone);
  if (!gone) hidden_path_ = real.parent_path() / ('.' + real.filename().string() + ".penstock-" + topic_);
  return hidden_path_;
}

}  // namespace penstock::detail
