# Every ```cpp block of the manual is a program that ends with its main. A ```text block straight
# after it is what it prints. To compile fast, the blocks share one translation unit: each has a
# namespace of its own, and their #include lines are moved to the top.

# Splits the variable `text` at the first `mark`: what is before goes to `head`, what is after stays.
function(cut text mark head)
  string(FIND "${${text}}" "${mark}" at)
  if(at EQUAL -1)
    message(FATAL_ERROR "${page}: a code block is never closed")
  endif()
  string(LENGTH "${mark}" length)
  math(EXPR after "${at} + ${length}")
  string(SUBSTRING "${${text}}" 0 ${at} before)
  string(SUBSTRING "${${text}}" ${after} -1 remainder)
  set(${head} "${before}" PARENT_SCOPE)
  set(${text} "${remainder}" PARENT_SCOPE)
endfunction()

# Sets `result` to the number of the line of `whole` on which its tail `rest` starts.
function(line_of whole rest result)
  string(REGEX MATCHALL "\n" all "${whole}")
  string(REGEX MATCHALL "\n" later "${rest}")
  list(LENGTH all all)
  list(LENGTH later later)
  math(EXPR line "${all} - ${later} + 1")
  set(${result} ${line} PARENT_SCOPE)
endfunction()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})

foreach(page IN LISTS pages)
  cmake_path(GET page STEM stem)
  file(READ ${page} whole)
  set(rest "\n${whole}")
  while(rest MATCHES "\n *```cpp *\n")
    cut(rest "${CMAKE_MATCH_0}" prose)
    line_of("${whole}" "${rest}" line)
    cut(rest "```" code)
    string(MAKE_C_IDENTIFIER "${stem}_line_${line}" name)

    set(expected "")
    if(rest MATCHES "^[ \n]*```text *\n")
      cut(rest "${CMAKE_MATCH_0}" gap)
      cut(rest "```" output)
      set(expected ${CMAKE_CURRENT_BINARY_DIR}/${name}.txt)
      file(WRITE ${expected} "${output}")
    endif()

    # A template of Penstock or CAF cannot be specialized inside a namespace, so these stand alone.
    if(code MATCHES "<google/protobuf/|CAF_BEGIN_TYPE_ID_BLOCK")
      file(CONFIGURE OUTPUT ${name}/snippets.cpp CONTENT "#line @line@ \"@page@\"\n@code@" @ONLY)
      add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}/snippets.cpp)
      set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${name})
      target_compile_options(${name} PRIVATE -O0)
      target_link_libraries(${name} PRIVATE penstock::remote penstock::caf_io)
      if(code MATCHES "<google/protobuf/")
        find_package(Protobuf REQUIRED)
        target_link_libraries(${name} PRIVATE protobuf::libprotobuf)
      endif()
      add_output_test(docs.${name} docs "${expected}" $<TARGET_FILE:${name}>)
      list(APPEND programs ${name})
      continue()
    endif()

    string(REGEX MATCHALL "#include *<[^>\n]+>" found "${code}")
    list(APPEND includes ${found})
    string(REGEX REPLACE "#include *<[^>\n]+>" "" code "${code}")
    # Only the global main may leave out its return statement.
    string(REGEX REPLACE "}[ \n]*$" "return 0; }\n" code "${code}")
    string(APPEND snippets "namespace ${name} {\n#line ${line} \"${page}\"\n${code}"
                           "const docs::Snippet snippet_registration{\"${name}\", &${name}::main};\n}\n")
    set(command $<TARGET_FILE:docs_tests> ${name})
    if(code MATCHES "(mqtt|kafka)::(Broker|Cluster)")
      list(PREPEND command $<TARGET_FILE:with_broker> ${CMAKE_MATCH_1})
    endif()
    add_output_test(docs.${name} docs "${expected}" "${command}")
  endwhile()
endforeach()

list(REMOVE_DUPLICATES includes)
list(JOIN includes "\n" includes)
file(CONFIGURE OUTPUT snippets.cpp CONTENT "#include \"snippet.hpp\"\n@includes@\n@snippets@" @ONLY)

add_executable(docs_tests main.cpp ${CMAKE_CURRENT_BINARY_DIR}/snippets.cpp)
target_include_directories(docs_tests PRIVATE .)
# After a #line, GCC takes the code for a header, and warns about the frames that it makes for coroutines.
target_compile_options(docs_tests PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
target_link_libraries(docs_tests PRIVATE penstock::remote penstock::modbus penstock::service)
target_link_libraries(docs_tests PRIVATE penstock::mqtt penstock::kafka c11_threads)

add_executable(with_broker with_broker.cpp)
target_link_libraries(with_broker PRIVATE penstock::penstock PkgConfig::penstock_rdkafka c11_threads)
target_compile_definitions(with_broker PRIVATE MOSQUITTO="${PENSTOCK_MOSQUITTO}")
add_dependencies(docs_tests with_broker)

# What sharing a unit hides, a missing include, is found by a script. It also checks the links.
find_package(Python3 3.8 REQUIRED COMPONENTS Interpreter)
foreach(script includes links scripts_test reference_test)
  add_output_test(docs.${script} docs "" "${Python3_EXECUTABLE};-B;${CMAKE_CURRENT_SOURCE_DIR}/${script}.py")
endforeach()

# The operator reference: its pages are up to date and complete, and its examples have the types and give the results
# that it says. The script runs Doxygen.
set(reference ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/reference.py)
file(GLOB_RECURSE inputs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lib/penstock/*.hpp
     ${PROJECT_SOURCE_DIR}/docs/recipes/*.txt operator_reference/*.py operator_reference/topics.ini
     operator_reference/types.json)
foreach(part 1 2 3 interop)
  list(APPEND examples ${CMAKE_CURRENT_BINARY_DIR}/reference_${part}/snippets.cpp)
endforeach()
add_custom_command(OUTPUT ${examples} COMMAND ${reference} examples ${examples} DEPENDS reference.py ${inputs}
                   VERBATIM)

add_executable(reference_examples example.cpp ${examples})
target_include_directories(reference_examples PRIVATE .)
target_compile_options(reference_examples PRIVATE -O0)
find_package(Boost 1.81 REQUIRED CONFIG)
target_link_libraries(reference_examples PRIVATE penstock::remote penstock::caf Boost::headers)
add_dependencies(docs_tests reference_examples ${programs})

add_output_test(docs.reference_examples docs "" $<TARGET_FILE:reference_examples>)
add_output_test(docs.reference_is_up_to_date docs "" "${reference};check")
set(catalogue ${PROJECT_SOURCE_DIR}/../shared/conformance/operators.txt)
if(EXISTS ${catalogue})
  add_output_test(docs.reference_is_complete docs "" "${reference};missing;${catalogue}")
endif()
