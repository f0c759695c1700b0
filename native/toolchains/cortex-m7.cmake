# Cross-compiles for a bare Cortex-M7 with Debian's gcc-arm-none-eabi. It needs no C library, and
# so builds static libraries only: pass -DPQOTA_PYTHON=OFF, and name the target.

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(CMAKE_C_COMPILER arm-none-eabi-gcc)
# A section for each function and table, so that the linker can drop the algorithms left unnamed.
set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m7 -mthumb -ffreestanding -ffunction-sections -fdata-sections")
