/* Questions about folders. Each gives false if the folder cannot be looked at. */
#pragma once

#include <dirent.h>
#include <stdbool.h>

/* It follows links. */
bool folder_exists(const char *path);
/* Whether any entry passes the test. */
bool folder_has(const char *path, bool (*test)(const struct dirent *entry));
