#include <penstock/io/detail/file_output.hpp>

#include <penstock/core/log.hpp>
#include <penstock/io/io_error.hpp>

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <limits>

namespace penstock::detail {
namespace {

constexpr std::size_t smallest_page = 4096;
constexpr std::size_t text_sample = 256;

/// What the note on a file says: the last write that crossed pages.
struct NotedWrite {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  bool in_lines = false;  // wherever a kill may stop it, the last newline ends the last whole element

  using Text = std::array<char, 48>;

  [[nodiscard]] Text text() const {
    Text text{};
    std::snprintf(text.data(), text.size(), "%" PRIu64 " %" PRIu64 " %d", begin, end, in_lines ? 1 : 0);
    return text;
  }

  static std::optional<NotedWrite> from(const std::string& text) {
    NotedWrite noted;
    int in_lines = 0;
    if (std::sscanf(text.c_str(), "%" SCNu64 " %" SCNu64 " %d", &noted.begin, &noted.end, &in_lines) != 3) {
      return std::nullopt;
    }
    noted.in_lines = in_lines != 0;
    return noted;
  }
};

bool newlines_show_the_ends(ElementRun elements, std::uint64_t begin) {
  const std::string_view bytes = elements.bytes();
  for (std::size_t cut = smallest_page - begin % smallest_page; cut < bytes.size(); cut += smallest_page) {
    const std::size_t whole = elements.within(cut).bytes().size();
    if (cut - whole > 16 * smallest_page) return false;  // too long to be worth searching
    if (whole > 0 && bytes[whole - 1] != '\n') return false;
    if (bytes.substr(whole, cut - whole).find('\n') != std::string_view::npos) return false;
  }
  return true;
}

/// Tells other sinks of the same file that a noted write is still going on. It never waits.
class WriteInProgress {
 public:
  explicit WriteInProgress(const OpenFile& file) : file_(file), alone_(set(F_WRLCK) || errno != EAGAIN) {}
  WriteInProgress(const WriteInProgress&) = delete;
  WriteInProgress& operator=(const WriteInProgress&) = delete;
  ~WriteInProgress() { set(F_UNLCK); }

  [[nodiscard]] bool alone() const { return alone_; }

 private:
  // It locks a byte that no file reaches.
  bool set(short type) const {
    struct flock lock {};
    lock.l_type = type;
    lock.l_start = std::numeric_limits<off_t>::max() - 1;
    lock.l_len = 1;
    return ::fcntl(file_.descriptor(), F_OFD_SETLK, &lock) == 0;
  }

  const OpenFile& file_;
  bool alone_;
};

bool ends_as_text(std::string_view bytes) {
  constexpr std::string_view controls_in_text = "\t\n\r\x1b";
  const auto in_text = [&](unsigned char byte) {
    return byte >= ' ' || controls_in_text.find(static_cast<char>(byte)) != std::string_view::npos;
  };
  return std::ranges::all_of(bytes.substr(bytes.size() - std::min(bytes.size(), text_sample)), in_text);
}

bool ends_within_a_line(std::string_view bytes) {
  return !bytes.empty() && !bytes.ends_with('\n') && ends_as_text(bytes);
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.starts_with(mark) ? text.substr(mark.size()) : text;
}

}  // namespace

OutputFile::OutputFile(OpenFile file, MidLine mid_line, const std::optional<FileEnd>& back_to)
    : file_(std::move(file)) {
  went_back_ = back_to && go_back(*back_to);
  end_is_doubtful_ = went_back_ ? back_to->is_doubtful : !mend() && mid_line == MidLine::ended;
}

OutputFile::~OutputFile() {
  if (file_) leave_note();
}

bool OutputFile::go_back(const FileEnd& end) {
  const Excerpt& tail = end.tail;
  const std::uint64_t size = file_.size();
  if (end.owner != 0) claim_.emplace(file_, end.owner);
  if (size < tail.end() || text_at(tail.offset, tail.bytes.size()) != tail.bytes) return false;
  const bool is_known_file = !tail.bytes.empty();
  if (claim_ && size > tail.end() && !claim_->covers(tail.end(), size).value_or(is_known_file)) return false;

  if (!note_.read().empty()) note_.remove();
  size > tail.end() ? file_.truncate(tail.end()) : file_.seek(size);
  if (claim_) claim_->cut_to(tail.end());
  return true;
}

void OutputFile::claim_writes() {
  if (!claim_) claim_.emplace(file_, 0);
}

FileEnd OutputFile::end() const {
  const struct stat status = file_.status();
  FileEnd end{written_, time_modified(status), end_is_doubtful_, claim_ ? claim_->owner() : 0};
  if (written_.bytes.empty()) {
    const auto size = static_cast<std::uint64_t>(status.st_size);
    const std::size_t length = std::min<std::uint64_t>(size, Excerpt::longest);
    end.tail.bytes = text_at(size - length, length);
    end.tail.offset = size - end.tail.bytes.size();
  }
  return end;
}

// Returns whether the file is known to end with a whole element.
bool OutputFile::mend() {
  const auto noted = NotedWrite::from(note_.read());
  if (!noted) return file_.size() == 0;
  const WriteInProgress mending{file_};
  if (!mending.alone()) return true;
  noted_ = true;
  const std::uint64_t size = file_.size();
  if (size == noted->begin && size == noted->end) whole_mid_line_ = size;
  if (size == noted->begin || size == noted->end) return true;
  if (size < noted->begin || size > noted->end || size % smallest_page != 0) return false;

  std::uint64_t whole = noted->begin;
  if (noted->in_lines) whole += text_at(whole, size - whole).rfind('\n') + 1;
  if (whole == size) return true;
  file_.truncate(whole);
  log_message("cut " + std::to_string(size - whole) + " bytes from the end of " + file_.name() +
              ", as the last run was killed while it wrote them");
  return true;
}

// A power cut, another program or an editor may leave a line without its end. It may be a whole line,
// so it stays, but the first line of this stream must not become a part of it.
void OutputFile::end_last_line(std::string_view first_element) {
  if (first_element.find('\n') + 1 != first_element.size() || !ends_as_text(first_element)) return;
  const std::uint64_t size = file_.size();
  if (!ends_within_a_line(text_at(size - std::min<std::uint64_t>(size, text_sample), text_sample))) return;
  write(first_element.ends_with("\r\n") ? "\r\n" : "\n");
  log_message(file_.name() + " ended within a line, which may be cut short; a newline was added to it");
}

bool OutputFile::begins_with(std::string_view heading) const {
  const std::string saved = text_at(0, heading.size() + 4);
  if (!heading.ends_with('\n')) return saved.starts_with(heading);
  heading = without_byte_order_mark(heading);
  heading.remove_suffix(heading.ends_with("\r\n") ? 2 : 1);
  const std::string_view text = without_byte_order_mark(saved);
  if (!text.starts_with(heading)) return false;
  return text.size() == heading.size() || text[heading.size()] == '\n' || text[heading.size()] == '\r';
}

void OutputFile::write(std::string_view element) {
  const std::array end{element.size()};
  write(ElementRun{element.data(), end});
}

void OutputFile::write(ElementRun elements) {
  if (elements.empty()) return;
  if (std::exchange(end_is_doubtful_, false)) end_last_line(elements.first(1).bytes());
  whole_mid_line_ = 0;
  const std::uint64_t begin = file_.size();
  const std::uint64_t end = begin + elements.bytes().size();
  std::optional<WriteInProgress> in_progress;
  if (begin / smallest_page != (end - 1) / smallest_page) {
    in_progress.emplace(file_);
    noted_ |= note_.write(NotedWrite{begin, end, newlines_show_the_ends(elements, begin)}.text().data());
  }
  if (claim_) claim_->extend(begin, end);
  put(elements);
  if (written_.end() != begin) written_ = {begin};
  written_.pass(elements.bytes());
  if (ends_within_a_line(elements.bytes())) whole_mid_line_ = end;
}

void OutputFile::put(ElementRun elements) {
  const std::string_view bytes = elements.bytes();
  std::size_t written = 0;
  try {
    while (written < bytes.size()) written += file_.write(bytes.substr(written));
  } catch (const IoError&) {
    take_back(written - elements.within(written).bytes().size());
    throw;
  }
}

// If another writer has added to the file since, its bytes must stay.
void OutputFile::take_back(std::size_t length) try {
  const auto own_end = static_cast<std::uint64_t>(::lseek(file_.descriptor(), 0, SEEK_CUR));
  if (length > 0 && own_end == file_.size()) file_.truncate(own_end - length);
} catch (const IoError& error) {
  log_message(error.what());  // the stream fails with the write's own error
}

void OutputFile::close() {
  leave_note();
  file_.close();
}

// Text that was meant to stop within a line must not be taken for a line that was cut short.
void OutputFile::leave_note() noexcept {
  if (std::exchange(noted_, false)) note_.remove();
  if (whole_mid_line_ > 0)
    note_.write_as_attribute(NotedWrite{whole_mid_line_, whole_mid_line_}.text().data());
}

// The sink's own descriptor only writes. A file that may not be read gives nothing.
std::string OutputFile::text_at(std::uint64_t offset, std::size_t length) const try {
  const OpenFile readable{file_.path(), O_RDONLY};
  return readable.id() == file_.id() ? readable.text_at(offset, length) : "";
} catch (const IoError&) {
  return {};
}

}  // namespace penstock::detail
