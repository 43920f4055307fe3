# Each *.cpp here must fail to compile with exactly one error for each of its `// error: ...` comments. The
# errors come in the order of the comments, and contain their texts. A case that the compiler finds only at
# the end of the file, in a function that declares its result, must therefore come last.
set(compiler ${test_compiler} -I${PROJECT_SOURCE_DIR}/lib)
if(NOT PENSTOCK_CAF_INCLUDE_DIR IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
  list(APPEND compiler -isystem${PENSTOCK_CAF_INCLUDE_DIR})
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  list(APPEND compiler -ferror-limit=0)
endif()
set(prelude ${CMAKE_CURRENT_BINARY_DIR}/prelude.hpp)

file(CONFIGURE OUTPUT ${prelude} CONTENT "#include <penstock/penstock.hpp>\n")
add_custom_command(OUTPUT ${prelude}.gch DEPENDS ${prelude} DEPFILE ${prelude}.d VERBATIM
                   COMMAND ${compiler} -x c++-header ${prelude} -o ${prelude}.gch -MD -MF ${prelude}.d)
add_custom_target(misuse_tests ALL DEPENDS ${prelude}.gch)

function(add_misuse_test name source)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} "-Dcompiler=${compiler};${ARGN}" -Dsource=${source}
                                -P ${CMAKE_CURRENT_SOURCE_DIR}/expect_error.cmake)
  set_tests_properties(${name} PROPERTIES LABELS misuse TIMEOUT ${PENSTOCK_TEST_TIMEOUT})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_misuse_test(misuse.${name} ${source} -include ${prelude})
endforeach()

# The check itself must refuse `code`, and say `complaint`.
function(add_refusal name code complaint)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp "${code}\n// error: wanted\n")
  add_misuse_test(misuse.check_refuses_${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  set_tests_properties(misuse.check_refuses_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${complaint}")
endfunction()

add_refusal(no_error "" "found 0")
add_refusal(two_errors "#error wanted\n#error another" "found 2")
add_refusal(another_error "#error another" "does not say")
add_refusal(one_error_for_two_cases "// error: wanted\n#error wanted" "found 1")
add_refusal(errors_out_of_order "// error: another\n#error wanted\n#error another" "does not say")

find_package(Python3 3.8 REQUIRED COMPONENTS Interpreter)
add_output_test(misuse.visible_names misuse ""
                "${Python3_EXECUTABLE};-B;${CMAKE_CURRENT_SOURCE_DIR}/visible_names.py")
