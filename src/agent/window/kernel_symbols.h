/*
 * The kernel's symbols, read once for many windows: that costs as much as all the rest of a window.
 * A zeroed set is empty.
 */
#pragma once

#include "base/error.h"
#include "symbols/symbol_table.h"

struct kernel_symbols {
	struct symbol_table table;
	struct error *failure; /* why the table is empty */
	uint64_t modules_hash;
	int64_t stale_ns;
};

void kernel_symbols_deinit(struct kernel_symbols *symbols);

/* Reads them if they are old, or if a module has come or gone. */
void kernel_symbols_refresh(struct kernel_symbols *symbols, int64_t now_ns);
