find_package(nlohmann_json REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(conformance ${sources})
target_link_libraries(conformance PRIVATE penstock::remote nlohmann_json::nlohmann_json)
add_custom_target(conformance_tests DEPENDS conformance)

# Adds a test that runs the runner with the remaining arguments. What it prints must match `pattern`.
function(add_conformance_test name pattern)
  add_test(NAME conformance.${name} COMMAND conformance ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(conformance.${name} PROPERTIES LABELS conformance TIMEOUT ${PENSTOCK_TEST_TIMEOUT}
                       PASS_REGULAR_EXPRESSION "${pattern}" SKIP_REGULAR_EXPRESSION "cannot open .*/shared/")
endfunction()

set(all_pass "^[0-9]+ passed, 0 failed\n$")
add_conformance_test(own_cases "${all_pass}" right.jsonl --shuffles 8)
add_conformance_test(pekko_cases "${all_pass}" ${PROJECT_SOURCE_DIR}/../shared/conformance/cases.jsonl --shuffles 2)
add_conformance_test(own_cases_remote "${all_pass}" right.jsonl --remote)
add_conformance_test(pekko_cases_remote "${all_pass}" ${PROJECT_SOURCE_DIR}/../shared/conformance/cases.jsonl --remote)
add_conformance_test(notices_each_wrong_outcome "\n0 passed, 12 failed\n$" wrong.jsonl)
add_conformance_test(names_a_bad_line "CMakeLists.txt:1: this is not a JSON object" CMakeLists.txt)

string(ASCII 239 187 191 byte_order_mark)
set(case [[{"source":{"op":"empty"},"ops":[],"out":[]}]])
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/windows.jsonl "${byte_order_mark}\r\n${case}\r\n \r\n${case}")
add_conformance_test(reads_windows_text "^2 passed, 0 failed" ${CMAKE_CURRENT_BINARY_DIR}/windows.jsonl)
