file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(matrix_bench EXCLUDE_FROM_ALL ${sources})
target_link_libraries(matrix_bench PRIVATE penstock::remote CLI11::CLI11)
