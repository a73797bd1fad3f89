# Each directory NAME contains a run.py, and defines the target bench_NAME that builds its
# dependencies.
find_package(benchmark REQUIRED)
add_subdirectories()
