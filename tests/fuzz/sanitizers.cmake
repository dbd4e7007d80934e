# Builds everything but the probe under sanitizers.
option(LONGPOLE_SANITIZE "Build with ASan and UBSan, and if by clang, build the fuzzers too" OFF)
option(LONGPOLE_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)

if(LONGPOLE_SANITIZE)
  set(sanitizers address,undefined)
  set(optimisation -O1)
elseif(LONGPOLE_SANITIZE_THREADS)
  set(sanitizers thread)
  set(optimisation -O0) # it runs few tests, so most of its time is the build's
else()
  return()
endif()

# Line tables are enough for a report, and quicker to build.
target_compile_options(core PUBLIC ${optimisation} -g1 -fsanitize=${sanitizers}
  -fno-sanitize-recover=all)
# At a fixed address, or else each start relocates the 200,000 pointers in the sanitizers' tables.
target_link_options(core PUBLIC -fsanitize=${sanitizers} -no-pie)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  # Linked statically, as clang does unasked, so that the program can itself run under a preload.
  target_link_options(core PUBLIC -static-libasan -static-libubsan -static-libtsan)
elseif(LONGPOLE_SANITIZE)
  set(LONGPOLE_FUZZERS ON)
  add_compile_options(-gdwarf-4) # tests run valgrind, which cannot read clang's DWARF 5
  target_compile_options(core PUBLIC -fsanitize=fuzzer-no-link)
  # Tracing comparisons finds a parser's magic numbers. Elsewhere it only doubles the time.
  set(past_parsers ${core_sources})
  list(FILTER past_parsers INCLUDE REGEX "^src/(analysis|output|model|base)/")
  list(FILTER past_parsers EXCLUDE REGEX "/bytes.c$")
  set_property(SOURCE ${past_parsers} APPEND PROPERTY COMPILE_OPTIONS
    -fno-sanitize-coverage=trace-cmp)
endif()
