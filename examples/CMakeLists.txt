# Each folder with a main.cpp is an example, built as the target NAME_example.
# This folder is also a project of its own, which uses an installed Penstock.
cmake_minimum_required(VERSION 3.25)
if(NOT TARGET penstock::penstock)
  project(penstock_examples LANGUAGES CXX)
  find_package(penstock REQUIRED COMPONENTS remote modbus)
endif()
find_package(CLI11 REQUIRED)

file(GLOB mains CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */main.cpp)
foreach(main IN LISTS mains)
  cmake_path(GET main PARENT_PATH name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_example ${sources})
  set_target_properties(${name}_example PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(${name}_example PRIVATE penstock::penstock CLI11::CLI11)
endforeach()
target_link_libraries(cluster_example PRIVATE penstock::remote)
target_link_libraries(modbus_example PRIVATE penstock::modbus)
