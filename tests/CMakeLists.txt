# Each folder of tests has a build target FOLDER_tests and a ctest label FOLDER.
find_package(GTest REQUIRED CONFIG)
include(GoogleTest)

set(PENSTOCK_TEST_TIMEOUT 60 CACHE STRING "Seconds after which a test fails")

# The command for tests that run the compiler themselves.
separate_arguments(test_compiler UNIX_COMMAND "${CMAKE_CXX_COMPILER_ARG1} ${CMAKE_CXX_FLAGS}")
list(PREPEND test_compiler ${CMAKE_CXX_COMPILER})
list(APPEND test_compiler ${CMAKE_CXX${CMAKE_CXX_STANDARD}_STANDARD_COMPILE_OPTION})
if(CMAKE_SYSROOT)
  list(APPEND test_compiler --sysroot=${CMAKE_SYSROOT})
endif()

# Adds a test that runs `command` in an empty directory. It must succeed, and print what the file
# `expected` holds unless that is "".
function(add_output_test name folder expected command)
  add_test(NAME ${name}
           COMMAND ${CMAKE_COMMAND} "-Dcommand=${command}" "-Dexpected=${expected}"
                   -Ddirectory=${PROJECT_BINARY_DIR}/tests/scratch/${name}
                   -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/expect_output.cmake)
  set_tests_properties(${name} PROPERTIES LABELS ${folder} TIMEOUT ${PENSTOCK_TEST_TIMEOUT})
endfunction()

# Every test program shares one precompiled header. It holds nothing of Penstock, so it is built once.
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(precompiled OBJECT ${CMAKE_CURRENT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(precompiled PRIVATE GTest::gmock)
target_precompile_headers(precompiled PRIVATE
  <gmock/gmock.h> <gtest/gtest.h> <algorithm> <atomic> <chrono> <condition_variable> <coroutine> <deque>
  <functional> <future> <map> <memory> <mutex> <numeric> <optional> <random> <ranges> <string> <thread>
  <tuple> <variant> <vector>)

file(GLOB_RECURSE test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM test_files REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  set(sources ${test_files})
  list(FILTER sources INCLUDE REGEX "^${folder}/")
  add_executable(${folder}_tests ${sources})
  # Files compiled together share their template instantiations; batches keep every core busy.
  set_target_properties(${folder}_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
  target_precompile_headers(${folder}_tests REUSE_FROM precompiled)
  target_include_directories(${folder}_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${folder}_tests PRIVATE penstock::penstock GTest::gmock_main)
  gtest_discover_tests(${folder}_tests TEST_PREFIX ${folder}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder} NO_PRETTY_VALUES
                       PROPERTIES LABELS ${folder} TIMEOUT ${PENSTOCK_TEST_TIMEOUT})
endforeach()

find_package(OpenSSL 3 REQUIRED)
target_link_libraries(io_tests PRIVATE penstock::tls)
target_link_libraries(remote_tests PRIVATE penstock::remote OpenSSL::Crypto)
target_link_libraries(connect_tests PRIVATE penstock::modbus PkgConfig::penstock_libmodbus)
target_link_libraries(service_tests PRIVATE penstock::service)
target_link_libraries(embedding_tests PRIVATE penstock::caf_io OpenSSL::SSL)

# Run with no arguments, an example must print its expected.txt. One whose output varies from run to
# run must match its expected.regex.
if(PENSTOCK_BUILD_EXAMPLES)
  if(NOT TARGET examples_tests)
    add_custom_target(examples_tests)
  endif()
  file(GLOB outputs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*/expected.*)
  foreach(expected IN LISTS outputs)
    cmake_path(GET expected PARENT_PATH example)
    cmake_path(GET example FILENAME name)
    add_dependencies(examples_tests ${name}_example)
    add_output_test(examples.${name} examples ${expected} $<TARGET_FILE:${name}_example>)
  endforeach()
endif()

add_subdirectory(conformance)
add_subdirectory(connect)
add_subdirectory(devices)
add_subdirectory(docs)
target_link_libraries(docs_tests PRIVATE penstock::caf)
add_subdirectory(embedding)
add_subdirectory(fuzz)
add_subdirectory(misuse)
