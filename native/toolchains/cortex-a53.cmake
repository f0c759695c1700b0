# Cross-compiles for Linux on a Cortex-A53.
#
# After a Yocto or PetaLinux SDK's environment-setup script, it takes that SDK's CC, CFLAGS,
# LDFLAGS and sysroot. Otherwise it takes Debian's gcc-aarch64-linux-gnu, and looks for libraries
# under -DCMAKE_FIND_ROOT_PATH.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)

if(DEFINED ENV{SDKTARGETSYSROOT})
  # CMake reads the three variables by itself, and the SDK's CC names the CPU.
  set(CMAKE_SYSROOT "$ENV{SDKTARGETSYSROOT}")
else()
  set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
  set(CMAKE_C_FLAGS_INIT -mcpu=cortex-a53)
endif()

set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
