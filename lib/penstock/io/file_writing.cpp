#include <penstock/core/checkpoint/errors.hpp>
#include <penstock/io/detail/file_writer.hpp>

#include <fcntl.h>

#include <cstdio>

namespace penstock::detail {
namespace {

/// Writes a file that is all its own.
class ReplacingWriter final : public FileWriter {
 public:
  ReplacingWriter(const file::Path& path, const file::WriteOptions& options, const Context& context,
                  const WriteStart& start)
      : FileWriter(opening(path, start.back_to.end ? 0 : O_TRUNC), MidLine::continued, options, context,
                   start) {}

 private:
  void cannot_go_back(const std::string& why) const override {
    throw SaveDoesNotFit{why + " (put that file back, or move the save away to start afresh)"};
  }
};

/// Standard output may be another file in each run, so it never goes back.
class StandardWriter final : public FileWriter {
 public:
  StandardWriter(const Context& context, bool is_saved)
      : FileWriter(inherit, MidLine::continued, {.sync = false}, context, {is_saved}) {}

  WritePosition position() override { return {}; }

 private:
  static OpenFile inherit() {
    std::fflush(stdout);  // what the program has printed comes first
    return OpenFile::inherited("standard output", STDOUT_FILENO, Direction::out);
  }
};

class AppendingWriter final : public FileWriter {
 public:
  AppendingWriter(const file::Path& path, const file::WriteOptions& options, const Context& context,
                  const WriteStart& start)
      : FileWriter(opening(path, O_APPEND), MidLine::ended, options, context, start) {}

  std::optional<FileWait> open() override {
    const auto wait = FileWriter::open();
    if (is_saved_ && output_) output_->claim_writes();
    return wait;
  }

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

OpenOutput file_writer(const file::Path& path, const file::WriteOptions& options) {
  FileWriter::check(options);
  return [path, options](Context& context, const WriteStart& start) {
    if (start.adds) return write_behind(std::make_unique<AppendingWriter>(path, options, context, start));
    return write_behind(std::make_unique<ReplacingWriter>(path, options, context, start));
  };
}

OpenOutput standard_output_writer() {
  return [](Context& context, const WriteStart& start) {
    return write_behind(std::make_unique<StandardWriter>(context, start.is_saved));
  };
}

OpenOutput appending_writer(const file::Path& path, const file::WriteOptions& options) {
  FileWriter::check(options);
  return [path, options](Context& context, const WriteStart& start) {
    return write_behind(std::make_unique<AppendingWriter>(path, options, context, start));
  };
}

}  // namespace penstock::detail
