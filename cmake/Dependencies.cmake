find_program(CCACHE ccache)
if(CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # With relative paths, a second clone reuses what the first compiled.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

# With conda's compiler, CMake would pair conda's libraries with the system's headers.
set(conda "$ENV{CONDA_PREFIX}")
cmake_path(IS_PREFIX conda "${CMAKE_CXX_COMPILER}" compiler_is_in_conda)
if(conda AND compiler_is_in_conda)
  list(APPEND CMAKE_PREFIX_PATH "${conda}")
  # If libcsv comes from there, this folder must stay off the run path, where it would hide conda's.
  list(APPEND CMAKE_PLATFORM_IMPLICIT_LINK_DIRECTORIES /usr/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
endif()

find_package(MPI REQUIRED COMPONENTS C)
add_compile_definitions(OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 1.10.2 REQUIRED COMPONENTS C)
find_package(Boost REQUIRED CONFIG COMPONENTS program_options)
find_package(fmt REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc i18n)
find_package(Threads REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(sentencepiece REQUIRED IMPORTED_TARGET sentencepiece)
if(sentencepiece_VERSION VERSION_GREATER_EQUAL 0.2.2)
  # Its interface now uses Abseil's status, which its package file does not mention.
  pkg_check_modules(absl_status REQUIRED IMPORTED_TARGET absl_status)
  target_link_libraries(PkgConfig::sentencepiece INTERFACE PkgConfig::absl_status)
endif()
pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET libarchive)
pkg_check_modules(expat REQUIRED IMPORTED_TARGET expat)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(yaml-cpp REQUIRED IMPORTED_TARGET yaml-cpp)

# libcsv has no package file. Its header is reached through a link, so that a conda build which
# takes libcsv from the system sees none of the system's other headers.
find_file(LIBCSV_HEADER csv.h REQUIRED)
find_library(LIBCSV_LIBRARY csv PATH_SUFFIXES ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu REQUIRED)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libcsv)
file(CREATE_LINK ${LIBCSV_HEADER} ${PROJECT_BINARY_DIR}/libcsv/csv.h SYMBOLIC)
add_library(libcsv UNKNOWN IMPORTED)
set_target_properties(libcsv PROPERTIES
  IMPORTED_LOCATION ${LIBCSV_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/libcsv)

if(PROA_CUDA)
  find_package(CUDAToolkit REQUIRED)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/Kokkos.cmake)
if(PROA_CUDA)
  include(${CMAKE_CURRENT_LIST_DIR}/Cuda.cmake)
endif()

# oneDNN's own package file would also demand OpenCL's headers, which we never use.
if(PROA_ONEDNN AND NOT PROA_CUDA)
  find_path(ONEDNN_INCLUDE_DIR dnnl.h)
  find_library(ONEDNN_LIBRARY dnnl)
  if(ONEDNN_INCLUDE_DIR AND ONEDNN_LIBRARY)
    add_library(oneDNN::oneDNN UNKNOWN IMPORTED)
    set_target_properties(oneDNN::oneDNN PROPERTIES
      IMPORTED_LOCATION ${ONEDNN_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${ONEDNN_INCLUDE_DIR})
  else()
    message(WARNING "oneDNN was not found. bf16 will be no faster than fp32.")
  endif()
endif()
