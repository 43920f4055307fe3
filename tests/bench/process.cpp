#include "process.hpp"

#include <cstdio>
#include <filesystem>
#include <map>
#include <sstream>
#include <stdexcept>

namespace bench {
namespace {

std::string shell_word(const std::string& text) {
  std::string word = "'";
  for (char c : text) word += c == '\'' ? std::string{"'\\''"} : std::string{c};
  return word + "'";
}

/// The last line that a command prints, if it succeeds.
std::optional<std::string> last_line(const std::string& command) {
  FILE* pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) return std::nullopt;
  std::string output;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) output += static_cast<char>(c);
  if (pclose(pipe) != 0 || !output.ends_with('\n')) return std::nullopt;
  output.pop_back();
  return output.substr(output.rfind('\n') + 1);
}

}  // namespace

Sample take_sample(const std::string& command) {
  auto line = last_line("timeout --foreground 300 " + command);
  if (!line) throw std::runtime_error{"no result from " + command};
  std::istringstream fields{*line};
  std::string program;
  std::string workload;
  Sample sample;
  if (!(fields >> program >> workload >> sample.value >> sample.unit >> sample.checksum)) {
    throw std::runtime_error{"cannot read the result '" + *line + "'"};
  }
  std::getline(fields >> std::ws, sample.note);
  return sample;
}

std::string own_command() { return shell_word(std::filesystem::read_symlink("/proc/self/exe")); }

const std::optional<std::string>& peer_command(const std::string& name) {
  static std::map<std::string, std::optional<std::string>> commands;
  auto [entry, is_new] = commands.try_emplace(name);
  if (is_new) entry->second = last_line(shell_word(PREPARE_PEER) + " " + name);
  return entry->second;
}

}  // namespace bench
