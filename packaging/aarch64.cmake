# A toolchain file for Debian's cross compiler, and the sysroot that `make aarch64` unpacks.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
# Line tables alone, since full debug information slows the build.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g1 -DNDEBUG" CACHE STRING "")

# CMake reads this file again for its trial builds, which are in other folders.
set(LONGPOLE_SYSROOT ${CMAKE_BINARY_DIR}/sysroot CACHE PATH "Where Arm's libraries are")
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES LONGPOLE_SYSROOT)
set(CMAKE_SYSROOT ${LONGPOLE_SYSROOT})
# Not qemu's -L, under which open("/") gives the sysroot.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64
  -E GCONV_PATH=${LONGPOLE_SYSROOT}/usr/lib/aarch64-linux-gnu/gconv
  ${LONGPOLE_SYSROOT}/lib/ld-linux-aarch64.so.1 --library-path
  ${LONGPOLE_SYSROOT}/lib/aarch64-linux-gnu:${LONGPOLE_SYSROOT}/usr/lib/aarch64-linux-gnu)

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
