# Configure with -DMESHWRIGHT_SOURCE=<a checkout>, or with -Dmeshwright_DIR=<mw.get_cmake_dir()>.
cmake_minimum_required(VERSION 3.21)
project(scheduler LANGUAGES CXX)

if(MESHWRIGHT_SOURCE)
  add_subdirectory(${MESHWRIGHT_SOURCE} meshwright)
else()
  find_package(meshwright 0.1 CONFIG REQUIRED)
endif()

add_executable(scheduler main.cpp)
target_link_libraries(scheduler PRIVATE meshwright::core)
