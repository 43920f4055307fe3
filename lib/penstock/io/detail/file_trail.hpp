#pragma once

#include <penstock/io/detail/file_copies.hpp>

#include <deque>
#include <exception>
#include <mutex>
#include <vector>

namespace penstock::detail {

/// The generations of a followed file that wait to be read, in order. It is kept up to date by the thread
/// of `DirectoryWatch`, so it misses none while the stream has no demand or its actor is busy.
///
/// Each is held open, which keeps its lines even if it is deleted. Once half of the process's descriptors
/// are in use, further ones are only tracked by name.
class FileTrail {
 public:
  /// `first` is the regular file at `path`.
  FileTrail(const std::string& path, OpenFile first, Duration every);

  /// To be held during the calls below, and while any generation is used.
  [[nodiscard]] std::unique_lock<std::mutex> lock() { return std::unique_lock{mutex_}; }

  /// Takes in what has happened up to now.
  void look();
  /// The oldest that waits, or null. It has tried to open it.
  std::shared_ptr<Generation> oldest();
  void drop_oldest() { waiting_.pop_front(); }

  // For the files that were rotated before the trail began.
  [[nodiscard]] const std::filesystem::path& real_path() const { return real_path_; }
  /// `name` is relative to the folder of `real_path`.
  FileNames::Tracked track(const std::string& name) { return names_.track(name); }
  /// Opens it, if it can.
  void open(TrackedFile& tracked);
  void put_first(FileNames::Tracked source, Generation::State state);

 private:
  using State = Generation::State;

  void look_unasked(bool due) noexcept;
  void watch_path();
  bool take_events();
  bool apply(const DirectoryEvent& event);
  void open_new_files();

  void notice_replacement();
  void notice_truncation();
  void adopt_rotated_copies();
  void adopt(FileCopies::Copy copy);

  /// False once the reader has taken it.
  [[nodiscard]] bool live_waits() const { return !waiting_.empty() && waiting_.back() == live_; }
  void succeed(FileNames::Tracked successor, State fate);
  void cut(FileNames::Tracked copy);
  void insert_before_live(FileNames::Tracked source);
  void merge_gone();

  std::string path_;
  std::filesystem::path real_path_;
  std::string name_;
  std::mutex mutex_;
  std::exception_ptr failure_;  // of a look that nobody asked for

  FileNames names_;
  FileCopies copies_;
  std::vector<std::weak_ptr<TrackedFile>> unopened_;
  std::string opening_;          // the name of the file that is being opened
  bool opened_another_ = false;  // whether that name has gone to another file meanwhile

  std::shared_ptr<Generation> live_;
  std::deque<std::shared_ptr<Generation>> waiting_;
  std::size_t merge_at_ = 0;
  DirectoryWatch watch_;  // last, so that its calls stop first
};

}  // namespace penstock::detail
