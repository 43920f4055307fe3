#pragma once

#include <penstock/io/descriptor.hpp>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace penstock {

/// Another program, with pipes to its input and from both its outputs. It is killed if it outlives this.
class Child {
 public:
  explicit Child(std::vector<std::string> command) {
    const auto [its_input, its_output] = std::pair{connect(input_, 1), connect(output_, 0)};
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, its_input.get(), STDIN_FILENO);
    for (const int number : {STDOUT_FILENO, STDERR_FILENO})
      ::posix_spawn_file_actions_adddup2(&actions, its_output.get(), number);
    std::vector<char*> words;
    for (auto& word : command) words.push_back(word.data());
    words.push_back(nullptr);
    const int error = ::posix_spawn(&id_, words[0], &actions, nullptr, words.data(), environ);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::system_error{error, std::generic_category(), command[0]};
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (id_ == 0) return;
    signal(SIGKILL);
    ::waitpid(id_, nullptr, 0);
  }

  void signal(int number) const { ::kill(id_, number); }
  [[nodiscard]] bool send(unsigned char byte) const { return ::write(input_.get(), &byte, 1) == 1; }

  /// Its output up to the end of `text`, or to the end of all.
  std::string read_through(const std::string& text) const {
    std::string got;
    for (char byte = 0; (text.empty() || !got.ends_with(text)) && ::read(output_.get(), &byte, 1) == 1;)
      got += byte;
    return got;
  }

  std::string read_line() const {
    const std::string line = read_through("\n");
    return line.substr(0, line.find('\n'));
  }

  /// Ends its input, and gives the rest of its output, followed by "[failed]" unless it succeeded.
  std::string finish() {
    input_ = detail::Descriptor{};
    const std::string rest = read_through("");
    int status = 0;
    ::waitpid(std::exchange(id_, 0), &status, 0);
    return status == 0 ? rest : rest + "[failed]";
  }

 private:
  /// Makes a pipe, and returns the end that is not `ours`.
  static detail::Descriptor connect(detail::Descriptor& ours, std::size_t our_end) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error{errno, std::generic_category(), "pipe"};
    ours = detail::Descriptor{ends.at(our_end)};
    return detail::Descriptor{ends.at(1 - our_end)};
  }

  detail::Descriptor input_;
  detail::Descriptor output_;
  pid_t id_ = 0;
};

}  // namespace penstock

/// Skips the test unless `path` is there. The build leaves a path empty if it could not make the file.
#define NEEDS(path, what) \
  if (!std::filesystem::exists(path)) GTEST_SKIP() << "this needs " what
