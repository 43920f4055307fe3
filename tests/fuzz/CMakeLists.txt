# Built only when asked for, by `tests/run fuzz`. The fuzzers compile what they use of the library
# themselves, with the sanitizers, and the parsers with libFuzzer's coverage too.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang OR PENSTOCK_SANITIZE)
  return()
endif()

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(simdjson REQUIRED CONFIG)
include_directories(${PROJECT_SOURCE_DIR}/lib ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/examples)
link_libraries(Threads::Threads ZLIB::ZLIB simdjson::simdjson)
add_compile_options(-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=fuzzer,address,undefined)

set(lib ${PROJECT_SOURCE_DIR}/lib/penstock)
file(GLOB_RECURSE core CONFIGURE_DEPENDS ${lib}/core/*.cpp)
file(GLOB codec CONFIGURE_DEPENDS ${lib}/core/codec/*.cpp)
list(REMOVE_ITEM core ${codec})
file(GLOB_RECURSE formats CONFIGURE_DEPENDS ${lib}/format/*.cpp)
add_library(fuzz_core STATIC EXCLUDE_FROM_ALL ${core} ${lib}/testkit/virtual_runtime.cpp)
add_library(fuzz_harness STATIC EXCLUDE_FROM_ALL harness.cpp)

add_compile_options(-fsanitize=fuzzer-no-link)
add_library(fuzz_formats STATIC EXCLUDE_FROM_ALL ${formats})
add_library(fuzz_remote STATIC EXCLUDE_FROM_ALL ${lib}/remote/placement.cpp ${lib}/remote/detail/address.cpp
            ${lib}/remote/detail/frames.cpp ${lib}/remote/detail/gate.cpp ${lib}/remote/detail/timed_coder.cpp)
add_library(fuzz_codec STATIC EXCLUDE_FROM_ALL ${codec})
target_link_libraries(fuzz_core fuzz_codec)
set(durable checksum queue_files queue_log records save_store)
list(TRANSFORM durable REPLACE ".+" "${lib}/durable/detail/\\0.cpp")
add_library(fuzz_durable STATIC EXCLUDE_FROM_ALL ${durable})
# The library's own commands already show these files to clang-tidy.
set_target_properties(fuzz_core fuzz_formats fuzz_remote fuzz_codec fuzz_durable
                      PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)

foreach(name framing logs records)
  add_executable(${name}_fuzzer EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(${name}_fuzzer fuzz_harness fuzz_formats fuzz_core)
endforeach()
add_executable(remote_fuzzer EXCLUDE_FROM_ALL remote.cpp)
target_link_libraries(remote_fuzzer fuzz_remote fuzz_core)
add_executable(durable_fuzzer EXCLUDE_FROM_ALL durable.cpp)
target_link_libraries(durable_fuzzer fuzz_durable fuzz_core)
