cmake_minimum_required(VERSION 3.22)
project(proa VERSION 0.1.0 LANGUAGES C CXX)

option(PROA_CUDA "Compute on NVIDIA GPUs; needs a Kokkos with the CUDA back end" OFF)
option(PROA_ONEDNN "Use oneDNN for CPU matrix products if it is found" ON)
option(PROA_TESTS "Build the unit tests" OFF)
option(PROA_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)

add_subdirectory(kernels)
add_subdirectory(src)
