/* Finds the time traces of a build among its other files. */
#pragma once

#include "base/containers/vector.h"
#include "base/error.h"

struct clang_file {
	char *path;
	bool is_named; /* by the user, and not just found in a folder */
	bool is_closed_folder;
};

/* A zeroed one is empty. */
struct clang_files {
	VECTOR(struct clang_file) all;
	size_t prefix_size; /* of the start of each path, which is no part of its unit's name */
};

void clang_files_deinit(struct clang_files *files);

/* Whether it is a time trace, or a folder that has one at any depth. */
bool clang_files_exist_at(const char *path);
/* Lists, by name and once each, the files given and all the JSON in the folders given. */
MUST_USE struct error *clang_files_list(struct clang_files *files, char *const *paths,
					size_t count);
/* Whether it starts as a time trace does, or is where clang would have put one. */
bool clang_file_is_expected(const char *path);
