#pragma once

// What the process that hosts a runtime has been given, and what has happened to it.

#include <cstddef>
#include <filesystem>

namespace penstock::detail {

/// How many cores the process may keep busy, by its affinity and by the CPU quota of its control group.
std::size_t usable_cores();

/// The quota alone, in cores and rounded up, as the files under `root` give it; 0 if there is none.
std::size_t cpu_quota(const std::filesystem::path& root);

/// Throws `std::system_error` unless `count` more threads can run at once.
void try_threads(std::size_t count);

}  // namespace penstock::detail
