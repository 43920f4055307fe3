cmake_minimum_required(VERSION 3.25)
project(penstock VERSION 0.4.0 DESCRIPTION "Streams with backpressure, on actors" LANGUAGES CXX)

include(GNUInstallDirs)

option(PENSTOCK_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(PENSTOCK_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(PENSTOCK_BUILD_BENCH "Build the benchmark" OFF)
set(PENSTOCK_SANITIZE "" CACHE STRING "A value for -fsanitize=, such as thread or address,undefined")

if(NOT CMAKE_CXX_STANDARD MATCHES "^2[0-9]$") # a later standard is kept
  set(CMAKE_CXX_STANDARD 20)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # libstdc++ 12 calls a function that it has deprecated itself, which Clang 19 reports in every stable_sort.
  include(CheckCXXSourceCompiles)
  check_cxx_source_compiles([[
    #pragma clang diagnostic error "-Wdeprecated-declarations"
    #include <algorithm>
    int main(int count, char** words) { std::stable_sort(words, words + count); }
  ]] PENSTOCK_SORTS_QUIETLY)
  if(NOT PENSTOCK_SORTS_QUIETLY)
    add_compile_options(-U__DEPRECATED) # drops the marks of libstdc++ alone
  endif()
endif()
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  add_compile_definitions(_FILE_OFFSET_BITS=64) # no header that a program includes depends on it
endif()
if(PENSTOCK_SANITIZE)
  add_compile_options(-fsanitize=${PENSTOCK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>) # Asio has fences, which GCC warns of
  add_link_options(-fsanitize=${PENSTOCK_SANITIZE})
endif()

add_subdirectory(lib)
if(PROJECT_IS_TOP_LEVEL)
  install(FILES README.md TYPE DOC)
  install(DIRECTORY docs examples TYPE DOC REGEX "/docs/(api|recipes|site)$" EXCLUDE REGEX "/examples/run$" EXCLUDE)
endif()
if(PENSTOCK_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(PENSTOCK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PENSTOCK_BUILD_BENCH)
  add_subdirectory(tests/bench)
endif()
