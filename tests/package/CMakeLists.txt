# A user's project. It gets Penstock from the git URL PENSTOCK_URL if that is given, or else from an
# installed package.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(PENSTOCK_URL)
  include(FetchContent)
  FetchContent_Declare(penstock GIT_REPOSITORY ${PENSTOCK_URL} GIT_TAG ${PENSTOCK_COMMIT})
  FetchContent_MakeAvailable(penstock)
  get_directory_property(added DIRECTORY ${penstock_SOURCE_DIR} SUBDIRECTORIES)
  if(NOT added STREQUAL "${penstock_SOURCE_DIR}/lib")
    message(FATAL_ERROR "FetchContent should add only the library, but added ${added}")
  endif()
else()
  find_package(penstock 0.2 REQUIRED)
  find_package(penstock 0.2 REQUIRED COMPONENTS remote)
  add_executable(node node.cpp)
  target_link_libraries(node PRIVATE penstock::remote)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE penstock::penstock)
