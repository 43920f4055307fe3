#include <penstock/io/detail/file_writer.hpp>

#include <fcntl.h>

#include <cstdio>

namespace penstock::detail {
namespace {

class AppendingWriter final : public FileWriter {
 public:
  AppendingWriter(const file::Path& path, const file::WriteOptions& options, const Context& context)
      : FileWriter(opening(path, O_APPEND), MidLine::ended, options, context) {}

 private:
  void write_to_file(ElementRun elements, bool headed) override {
    const bool repeated = headed && !needs(elements.first(1).bytes());
    output_->write(repeated ? elements.after(1) : elements);
  }

  // Once a file has a second heading, its first says nothing about the rows at its end.
  bool needs(std::string_view heading) {
    FileNote mixed{output_->file(), "mixed"};
    const bool is_mixed = !mixed.read().empty();
    if (output_->file().size() == 0) {
      if (is_mixed) mixed.remove();
      return true;
    }
    if (!is_mixed && output_->begins_with(heading)) return false;
    mixed.write("headings");
    return true;
  }
};

}  // namespace

OpenWriter file_writer(const file::Path& path, const file::WriteOptions& options) {
  FileWriter::check(options);
  return [open = FileWriter::opening(path, O_TRUNC), options](Context& context) {
    return write_behind(std::make_unique<FileWriter>(open, FileWriter::MidLine::continued, options, context));
  };
}

OpenWriter standard_output_writer() {
  const auto open = [] {
    std::fflush(stdout);  // what the program has printed comes first
    return OpenFile::inherited("standard output", STDOUT_FILENO, Direction::out);
  };
  return [open](Context& context) {
    const file::WriteOptions options{.sync = false};
    return write_behind(std::make_unique<FileWriter>(open, FileWriter::MidLine::continued, options, context));
  };
}

OpenHeadedWriter appending_writer(const file::Path& path, const file::WriteOptions& options) {
  FileWriter::check(options);
  return [path, options](Context& context) {
    return write_behind(std::make_unique<AppendingWriter>(path, options, context));
  };
}

}  // namespace penstock::detail
