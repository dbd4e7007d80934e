/* Finds ELF files by build id. */
#pragma once

#include "symbols/elf/file.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

struct symbol_search {
	char *const *folders; /* that the user named, ending in NULL; or NULL */
	/* perf's cache is searched too, and debuginfod if $DEBUGINFOD_URLS is set. */
	bool looks_everywhere;
};

enum wanted_file {
	WANT_SYMBOLS, /* with a full symbol table */
	WANT_DEBUG_INFO,
	WANT_CODE, /* the file that ran, with its call frame information */
};

/* A descriptor, or -1. `path` is where the file once was, or only its name. */
int symbol_search_open(const struct symbol_search *search, enum wanted_file wanted,
		       const char *path, const struct build_id *id);
