# Built only when asked for. It compiles what it tests itself, so that libFuzzer sees into that.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND NOT PENSTOCK_SANITIZE)
  set(tested ${PROJECT_SOURCE_DIR}/lib/penstock/remote/detail)
  add_executable(remote_fuzzer EXCLUDE_FROM_ALL remote.cpp ${tested}/encoding.cpp ${tested}/frames.cpp
                               ${tested}/gate.cpp)
  target_include_directories(remote_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(remote_fuzzer PRIVATE -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_link_options(remote_fuzzer PRIVATE -fsanitize=fuzzer,address,undefined)
  target_link_libraries(remote_fuzzer PRIVATE penstock::penstock)
endif()
