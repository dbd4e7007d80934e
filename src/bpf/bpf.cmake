# Compiles the BPF programs for the assembler to embed, if this machine has what that takes.
option(LONGPOLE_BPF "Build the bpf source, if clang and libbpf are found" ON)
find_program(CLANG_PROGRAM clang)
find_path(LIBBPF_HEADERS bpf/bpf_core_read.h)
# Statically, so that a run that cannot use it does not pay to load it.
find_library(LIBBPF_LIBRARY libbpf.a)

if(NOT (LONGPOLE_BPF AND CLANG_PROGRAM AND LIBBPF_HEADERS AND LIBBPF_LIBRARY
    AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$"))
  message(WARNING "The bpf source is left out. It needs clang and libbpf, on x86-64 or AArch64.")
  return()
endif()

set(bpf_object ${CMAKE_BINARY_DIR}/job.bpf.o)
file(GLOB bpf_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.[ch])
string(TOUPPER ${CMAKE_SYSTEM_PROCESSOR} bpf_cpu)
# -g is for BTF, by which libbpf fits the programs to the running kernel.
add_custom_command(OUTPUT ${bpf_object} DEPENDS ${bpf_sources} VERBATIM
  COMMAND ${CLANG_PROGRAM} -target bpf -O2 -g -Wall -DFOR_${bpf_cpu} --sysroot=${CMAKE_SYSROOT}/
    -ffile-prefix-map=${CMAKE_SOURCE_DIR}=. -fdebug-compilation-dir=. -I${CMAKE_SOURCE_DIR}/src
    -idirafter ${LIBBPF_HEADERS} -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
    -c ${CMAKE_CURRENT_LIST_DIR}/job.bpf.c -o ${bpf_object})
set_source_files_properties(src/capture/sources/bpf/session.c PROPERTIES OBJECT_DEPENDS ${bpf_object}
  COMPILE_DEFINITIONS BPF_OBJECT_PATH="${bpf_object}")
target_link_libraries(core PUBLIC ${LIBBPF_LIBRARY} ${ELF_LIBRARY} ZLIB::ZLIB)
