cmake_minimum_required(VERSION 3.21)
project(scheduler LANGUAGES C CXX)  # C++ is for linking its runtime.

find_package(meshwright 0.1 CONFIG REQUIRED)
add_executable(scheduler main.c)
target_link_libraries(scheduler PRIVATE meshwright::core)
