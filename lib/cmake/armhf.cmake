# The toolchain file for 32-bit ARM. Set CMAKE_SYSROOT to what `lib/make-sysroot armhf` prints.
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_LIBRARY_ARCHITECTURE arm-linux-gnueabihf)
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi) # notes that GCC 6 passed some arguments in another way
include(${CMAKE_CURRENT_LIST_DIR}/cross.cmake)
