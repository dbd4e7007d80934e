/*
 * The folder that `perf record --threads` or `--kcore` writes. Its file `data` is a perf.data. With
 * --threads, the records of each CPU are beside it in data.0, data.1 and so on, with no header.
 * Any of them may have been compressed since, and have ".gz" or ".zst" after its name.
 */
#pragma once

#include "import/perf_data/file.h"

/* The path of its `data`, which the caller frees; NULL if `path` is no such folder. */
char *perf_folder_header(const char *path);
bool perf_is_folder(const char *path);
/* Whether it is one of the numbered files. */
bool perf_is_in_folder(const char *path);

/* Opens the numbered files, if the header says that there are some. Its input's name is its path.
 */
MUST_USE struct error *perf_folder_open_parts(struct perf_file *file);
