# What CPack needs to make libpenstock-dev. lib/make-deb runs it.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME libpenstock-dev)
set(CPACK_PACKAGE_CONTACT "The Penstock project" CACHE STRING "The maintainer of the Debian package")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "C++20 streams with backpressure (development files)")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"Penstock is a stream library in the style of Akka Streams. Sources, flows and
sinks fuse into one loop, and run on CAF actors in one process or across nodes.
A guard serializes tasks by priority against a serial port or another resource.

This package has the headers, the static libraries, their CMake and pkg-config
files, the manual and the examples.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
get_property(optional_packages GLOBAL PROPERTY penstock_optional_packages)
string(JOIN ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake (>= 3.25)" pkgconf ${optional_packages})
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libcli11-dev) # for the examples
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)

# A static library is linked against these on the user's machine, so they must have the binary
# interface that it was compiled for. Those of CAF and simdjson change with the minor version.
math(EXPR next_simdjson "${simdjson_VERSION_MINOR} + 1")
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "libcaf-dev (>= 0.17.6)" "libcaf-dev (<< 0.18)"
    "libsimdjson-dev (>= ${simdjson_VERSION})" "libsimdjson-dev (<< ${simdjson_VERSION_MAJOR}.${next_simdjson})"
    "libboost${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev" "libssl-dev (>= 3)" zlib1g-dev
    "g++ (>= 4:12) | clang-19 | clang-16")
list(JOIN CPACK_DEBIAN_PACKAGE_DEPENDS ", " CPACK_DEBIAN_PACKAGE_DEPENDS)

include(CPack)
