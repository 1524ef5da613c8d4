# Only kernels/portable/ goes through nvcc, as CMake's CUDA language. That leaves the rest to the
# host compiler and lets ccache work, neither of which Kokkos's compiler launcher would.
if(NOT CMAKE_CUDA_ARCHITECTURES)
  string(REGEX MATCH "(VOLTA|TURING|AMPERE|ADA|HOPPER|BLACKWELL)([0-9]+)" _ "${Kokkos_ARCH}")
  set(CMAKE_CUDA_ARCHITECTURES ${CMAKE_MATCH_2})
endif()
enable_language(CUDA)

set_property(TARGET Kokkos::kokkoscore PROPERTY INTERFACE_COMPILE_OPTIONS "")
set_property(TARGET Kokkos::kokkoscore PROPERTY INTERFACE_LINK_OPTIONS "")
set(PROA_NVCC_OPTIONS --extended-lambda --pre-include=${CMAKE_CURRENT_LIST_DIR}/cuda13_compat.hpp)
if(Kokkos_VERSION VERSION_LESS 4)
  # Its half type does not compile with current toolkits, and we have our own.
  list(APPEND PROA_NVCC_OPTIONS -DKOKKOS_CUDA_HALF_HPP_)
endif()

find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} $ENV{NCCL_ROOT}/include REQUIRED)
find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR} $ENV{NCCL_ROOT}/lib REQUIRED)
add_library(NCCL::NCCL UNKNOWN IMPORTED)
set_target_properties(NCCL::NCCL PROPERTIES
  IMPORTED_LOCATION ${NCCL_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${NCCL_INCLUDE_DIR}
  INTERFACE_LINK_LIBRARIES CUDA::cudart)
