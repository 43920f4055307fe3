include(CMakePackageConfigHelpers)

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(simdjson REQUIRED CONFIG)
find_package(Boost 1.81 REQUIRED CONFIG)
include(cmake/library.cmake)
include(cmake/penstock-caf.cmake)
if(NOT TARGET penstock::caf)
  message(FATAL_ERROR "${penstock_caf_missing}")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS penstock/*.cpp)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS penstock/*.hpp)
list(FILTER sources EXCLUDE REGEX "/lib/penstock/((remote|connect|service)/|io/(detail/)?tls)")
list(FILTER headers EXCLUDE REGEX "/lib/penstock/(remote|connect|service)/")

add_penstock_library(penstock ${sources})
add_library(penstock::penstock ALIAS penstock)
target_sources(penstock PUBLIC FILE_SET HEADERS FILES ${headers})
target_compile_features(penstock PUBLIC cxx_std_20)
target_link_libraries(penstock PUBLIC Threads::Threads PRIVATE penstock::caf ZLIB::ZLIB simdjson::simdjson
                                                        $<BUILD_INTERFACE:Boost::headers>)

# A folder's files are compiled together, as each alone would mostly parse standard headers. Those
# with the headers of CAF, simdjson or the kernel, or with private types in a class, stay apart.
set_target_properties(penstock PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  string(REGEX REPLACE "^.*/lib/penstock/([a-z]+)/.*$" "\\1" folder ${source})
  if(source MATCHES "/lib/penstock/io/(detail/)?(connection|socket|tcp|udp|unix_socket)")
    set(folder sockets) # with the kernel's network headers
  endif()
  if(source MATCHES "/lib/penstock/interop/(detail/)?(actor_of|envoy|message|reply)")
    set(folder actors) # with CAF's headers
  endif()
  if(NOT source MATCHES "/(caf_backend|json_lines|serial_port|simulated_device|serial_terminal)\\.cpp$")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  endif()
endforeach()

# ThreadSanitizer cannot see the synchronization inside a prebuilt CAF, so it would report races in
# the inline half of CAF that this file compiles. It is optimized so that it has its own copy of that
# half, where the linker might otherwise choose an instrumented one.
if(PENSTOCK_SANITIZE MATCHES thread)
  set_source_files_properties(penstock/runtime/caf_backend.cpp PROPERTIES COMPILE_OPTIONS "-fno-sanitize=thread;-O2")
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/penstock)
write_basic_package_version_file(penstock-config-version.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS penstock EXPORT penstock-targets FILE_SET HEADERS INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT penstock-targets NAMESPACE penstock:: DESTINATION ${package_dir})
install(FILES cmake/penstock-config.cmake cmake/penstock-caf.cmake
              ${CMAKE_CURRENT_BINARY_DIR}/penstock-config-version.cmake
        DESTINATION ${package_dir})

include(cmake/pkg-config.cmake)
include(cmake/optional-libraries.cmake)

if(PROJECT_IS_TOP_LEVEL)
  install_pc(penstock DESCRIPTION "${PROJECT_DESCRIPTION}" REQUIRES zlib simdjson
             LIBRARY penstock CAF "${PENSTOCK_CAF_LIBRARY}" HEADERS "${PENSTOCK_CAF_INCLUDE_DIR}")
  include(cmake/debian.cmake)
endif()
