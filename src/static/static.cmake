# Links the program a second time, with no shared library, for `make static`.
add_executable(longpole-static EXCLUDE_FROM_ALL src/cli/main.c src/static/libraries.c
  src/remote/visibility.c)
target_compile_definitions(longpole-static PRIVATE LONGPOLE_VERSION="${PROJECT_VERSION}")
add_dependencies(longpole-static verbs)
target_link_libraries(longpole-static PRIVATE probe_visibility
  $<TARGET_FILE:verbs> $<TARGET_FILE:core> $<$<BOOL:${bpf_object}>:bpf>
  dw elf expat iberty pfm yajl_s zstd lzma bz2 z m)
target_link_options(longpole-static PRIVATE -static -s
  LINKER:--gc-sections,--wrap=dlopen,--wrap=dlsym,--wrap=dlerror)
