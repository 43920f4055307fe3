#pragma once

#include <penstock/durable/detail/folder.hpp>
#include <penstock/io/io_error.hpp>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

namespace penstock {

/// One folder in memory, which knows what has been synced.
class SimulatedDisk {
 public:
  struct Content {
    std::string bytes;
    std::string synced;
  };
  using Names = std::map<std::string, std::shared_ptr<Content>>;

  std::unique_ptr<detail::Folder> folder() { return std::make_unique<Folder>(*this); }

  /// The program stops: every call fails, once `calls` more have been made.
  void stop_after(std::size_t calls) { calls_left_ = calls; }
  /// One call fails, once `calls` more have been made.
  void fail_once_after(std::size_t calls) {
    stop_after(calls);
    fails_once_ = true;
  }
  [[nodiscard]] bool has_failed() const { return has_failed_; }
  /// Calls work again, and find all that was written, as after a kill.
  void restart() { calls_left_ = SIZE_MAX; }

  /// Drops all that was not synced.
  void cut_power() {
    names = synced_names_;
    for (auto& [name, content] : names) content->bytes = content->synced;
    restart();
  }

  /// Keeps some of the names and some of the sectors that were not synced.
  void cut_power(std::mt19937& random) {
    constexpr std::size_t sector = 32;
    for (const auto& [name, content] : names) {
      if (random() % 2 == 0) synced_names_[name] = content;
    }
    std::erase_if(synced_names_,
                  [&](const auto& entry) { return !names.contains(entry.first) && random() % 2 == 0; });
    for (auto& [name, content] : synced_names_) {
      if (random() % 2 == 0) content->synced.resize(content->bytes.size());
      const std::size_t size = std::min(content->bytes.size(), content->synced.size());
      for (std::size_t at = 0; at < size; at += sector) {
        if (random() % 2 == 0) content->bytes.copy(&content->synced[at], std::min(sector, size - at), at);
      }
    }
    cut_power();
  }

  void put(const std::string& name, const std::string& bytes) {
    synced_names_[name] = names[name] = std::make_shared<Content>(Content{bytes, bytes});
  }
  [[nodiscard]] std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> all;
    for (const auto& [name, content] : names) all[name] = content->bytes;
    return all;
  }
  [[nodiscard]] std::size_t size() const {
    std::size_t sum = 0;
    for (const auto& [name, content] : names) sum += content->bytes.size();
    return sum;
  }

  Names names;
  std::size_t capacity = SIZE_MAX;
  std::size_t bytes_read = 0;

 private:
  class File final : public detail::Folder::File {
   public:
    File(SimulatedDisk& disk, std::shared_ptr<Content> content) : disk_(disk), content_(std::move(content)) {}

    [[nodiscard]] std::uint64_t size() const override { return content_->bytes.size(); }
    std::size_t read(std::uint64_t offset, std::span<char> room) const override {
      disk_.call();
      const std::size_t count = offset < size() ? content_->bytes.copy(room.data(), room.size(), offset) : 0;
      disk_.bytes_read += count;
      return count;
    }
    void write(std::uint64_t offset, std::string_view bytes) override {
      const std::size_t half = bytes.size() / 2;  // a write may be cut off too
      write_part(offset, bytes.substr(0, half));
      write_part(offset + half, bytes.substr(half));
    }
    void truncate(std::uint64_t length) override {
      disk_.call();
      content_->bytes.resize(length);
    }
    void sync() override {
      disk_.call();
      content_->synced = content_->bytes;
    }

   private:
    void write_part(std::uint64_t offset, std::string_view bytes) {
      disk_.call();
      const std::size_t length = std::max<std::size_t>(size(), offset + bytes.size());
      if (length > size() && disk_.size() + length - size() > disk_.capacity)
        throw IoError{"cannot write", ENOSPC};
      content_->bytes.resize(length);
      bytes.copy(&content_->bytes[offset], bytes.size());
    }

    SimulatedDisk& disk_;
    std::shared_ptr<Content> content_;
  };

  class Folder final : public detail::Folder {
   public:
    explicit Folder(SimulatedDisk& disk) : disk_(disk) {}

    [[nodiscard]] const std::string& path() const override { return path_; }
    [[nodiscard]] std::vector<Entry> list() const override {
      disk_.call();
      std::vector<Entry> entries;
      for (const auto& [name, content] : disk_.names) entries.push_back({name, content->bytes.size()});
      return entries;
    }
    std::unique_ptr<File> open(const std::string& name) override {
      disk_.call();
      if (!disk_.names.contains(name)) return nullptr;
      return std::make_unique<SimulatedDisk::File>(disk_, disk_.names[name]);
    }
    std::unique_ptr<File> create(const std::string& name) override {
      disk_.call();
      disk_.names.try_emplace(name, std::make_shared<Content>()).first->second->bytes.clear();
      return std::make_unique<SimulatedDisk::File>(disk_, disk_.names[name]);
    }
    void rename(const std::string& from, const std::string& to) override {
      disk_.call();
      disk_.names[to] = disk_.names.at(from);
      disk_.names.erase(from);
    }
    void remove(const std::string& name) override {
      disk_.call();
      disk_.names.erase(name);
    }
    void sync() override {
      disk_.call();
      disk_.synced_names_ = disk_.names;
    }

   private:
    SimulatedDisk& disk_;
    std::string path_ = "simulated";
  };

  void call() {
    if (calls_left_ > 0) {
      --calls_left_;
      return;
    }
    has_failed_ = true;
    if (fails_once_) restart();
    throw IoError{"cannot reach the simulated disk", EIO};
  }

  Names synced_names_;
  std::size_t calls_left_ = SIZE_MAX;
  bool fails_once_ = false;
  bool has_failed_ = false;
};

}  // namespace penstock
