# Fails unless `compiler` gives one error for each `// error:` comment of `source`, in their order, each with
# the text of its comment.

# Sets `result` to the list of what follows each match of `mark` in `text`, up to the end of its line.
function(lines_after mark text result)
  string(REGEX REPLACE "[][;\\]" "_" text "${text}")  # which would mean something in a list
  string(REGEX MATCHALL "${mark}[^\n]*" lines "${text}")
  list(TRANSFORM lines REPLACE "${mark}" "")
  set(${result} "${lines}" PARENT_SCOPE)
endfunction()

file(READ ${source} code)
lines_after("// error: " "${code}" cases)
if(cases STREQUAL "")
  message(FATAL_ERROR "${source} has no `// error: ...` comment")
endif()

set(ENV{LC_ALL} C)
execute_process(COMMAND ${compiler} -fsyntax-only ${source} ERROR_VARIABLE report)
lines_after(":[0-9]+: (fatal )?error: " "${report}" errors)

list(LENGTH cases expected)
list(LENGTH errors found)
set(complaint "")
if(NOT found EQUAL expected)
  set(complaint "expected ${expected}, found ${found} errors\n")
endif()
foreach(wanted error IN ZIP_LISTS cases errors)
  string(FIND "${error}" "${wanted}" position)
  if(position EQUAL -1)
    string(APPEND complaint "the error does not say: ${wanted}\nbut: ${error}")
    break()
  endif()
endforeach()

if(complaint)
  message("${report}")
  message(FATAL_ERROR "${complaint}")
endif()
