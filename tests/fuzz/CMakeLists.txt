file(GLOB fuzz_sources CONFIGURE_DEPENDS *.c)
list(APPEND fuzz_sources ../unit/support/python_heap.c ../unit/support/jvm_heap.c
  ../unit/support/node_heap.c)

if(LONGPOLE_FUZZERS)
  add_executable(fuzz ${fuzz_sources})
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer
    LINKER:--wrap=descendants_check,--wrap=process_vm_readv)
else()
  # Only so that the linter knows how to compile them.
  add_library(fuzz OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
endif()
target_include_directories(fuzz PRIVATE ../unit)
target_link_libraries(fuzz PRIVATE core)
