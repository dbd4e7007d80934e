/*
 * The folder that `perf record --threads` or `--kcore` writes. Its file `data` is a perf.data. With
 * --threads, the records of each CPU are beside it in data.0, data.1 and so on, with no header.
 * Any of them may have been compressed since, and have ".gz" or ".zst" after its name.
 */
#pragma once

#include "import/importer.h"
#include "import/perf_data/file.h"

extern const struct folder_format perf_folder_format;

/* Opens the numbered files, if the header says there are some. Its input's name is its path. */
MUST_USE struct error *perf_folder_open_parts(struct perf_file *file);
