cmake_minimum_required(VERSION 3.22)
project(pqota_native C)

include(liboqs/build.cmake)
install(FILES "${PQOTA_LIBOQS_DIR}/liboqs.so" DESTINATION ota_core/_liboqs)
install(DIRECTORY "${PQOTA_LIBOQS_DIR}/licenses" DESTINATION ota_core/_liboqs)

cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)
if(SKBUILD_STATE STREQUAL "editable")
  # A link, so that an edited or new scenario needs no reinstall.
  file(MAKE_DIRECTORY "${SKBUILD_PLATLIB_DIR}/pqota")
  file(CREATE_LINK "${root}/scenarios" "${SKBUILD_PLATLIB_DIR}/pqota/bundled" SYMBOLIC)
else()
  install(DIRECTORY "${root}/scenarios/" DESTINATION pqota/bundled FILES_MATCHING PATTERN "*.yaml")
endif()
