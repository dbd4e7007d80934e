# cmake -DOUTPUT=FILE -P bundle.cmake
#
# Makes all of the page but its data. Modules cannot import each other within one file, so they are
# joined into one, without their imports. Hence their top-level names must differ, and only main.js,
# which goes last, may use another module while it loads.

# A policy takes a hash in base 64, and CMake gives it in base 16: three digits make two.
function(policy_hash text result)
  set(digits ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
  string(SHA256 hex "${text}")
  string(REGEX MATCHALL ... triples ${hex}00)
  foreach(triple ${triples})
    foreach(part "/ 64" "% 64")
      math(EXPR at "0x${triple} ${part}")
      string(SUBSTRING ${digits} ${at} 1 digit)
      string(APPEND hash ${digit})
    endforeach()
  endforeach()
  string(SUBSTRING ${hash} 0 43 hash)
  set(${result} "'sha256-${hash}='" PARENT_SCOPE)
endfunction()

set(web ${CMAKE_CURRENT_LIST_DIR})
file(GLOB_RECURSE modules RELATIVE ${web} ${web}/*.js)
list(REMOVE_ITEM modules main.js)
foreach(module ${modules} main.js)
  file(READ ${web}/${module} text)
  string(APPEND script "\n// ${module}\n${text}")
endforeach()
string(REGEX REPLACE "\nimport [^;]*;" "" script "${script}")
string(REPLACE "\nexport " "\n" script "${script}")
file(READ ${web}/page.css style)

policy_hash("${script}" script_hash)
policy_hash("${style}" style_hash)
file(READ ${web}/page.html page)
string(CONFIGURE "${page}" page @ONLY)
file(WRITE ${OUTPUT} "${page}")
