# The benchmark and its C++ peers are all compiled with the same flags.
find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp workloads/*.cpp)
add_executable(bench ${sources})
target_include_directories(bench PRIVATE . ..)
target_compile_definitions(bench PRIVATE PREPARE_PEER="${CMAKE_CURRENT_SOURCE_DIR}/peers/prepare")
target_link_libraries(bench PRIVATE penstock::penstock CLI11::CLI11)

file(GLOB sources CONFIGURE_DEPENDS operators/*.cpp)
add_executable(operator_bench EXCLUDE_FROM_ALL ${sources})
target_link_libraries(operator_bench PRIVATE penstock::penstock)

find_package(OpenSSL REQUIRED)
target_link_libraries(bench PRIVATE penstock::remote penstock::service penstock::caf_io OpenSSL::SSL)

find_program(PENSTOCK_MOSQUITTO mosquitto PATHS /usr/sbin REQUIRED)
target_compile_definitions(bench PRIVATE MOSQUITTO="${PENSTOCK_MOSQUITTO}")
target_link_libraries(bench PRIVATE penstock::mqtt penstock::kafka PkgConfig::penstock_libmosquitto
                                    PkgConfig::penstock_rdkafka)

find_package(Threads REQUIRED)
function(add_peer name)
  add_executable(${name}_peer EXCLUDE_FROM_ALL peers/${name}_peer.cpp)
  target_link_libraries(${name}_peer PRIVATE Threads::Threads ${ARGN})
endfunction()

add_peer(baseline)

find_package(SQLite3 QUIET)
if(SQLite3_FOUND)
  add_peer(sqlite SQLite::SQLite3)
endif()

# This peer uses the streams of CAF 0.17, which 1.x no longer has.
if(NOT EXISTS ${PENSTOCK_CAF_INCLUDE_DIR}/caf/anon_mail.hpp)
  add_peer(caf penstock::caf_io)
endif()

find_package(TBB QUIET CONFIG)
if(TBB_FOUND)
  add_peer(tbb TBB::tbb)
endif()
add_subdirectory(matrix)
