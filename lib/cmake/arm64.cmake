# The toolchain file for 64-bit ARM. Set CMAKE_SYSROOT to what `lib/make-sysroot arm64` prints.
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
include(${CMAKE_CURRENT_LIST_DIR}/cross.cmake)
