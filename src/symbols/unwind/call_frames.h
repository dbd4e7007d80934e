/*
 * Validates .eh_frame before libdw is let near it. libdw allocates for whatever register number
 * an instruction names, so a few bad bytes could cost gigabytes. The same pass lists the functions.
 */
#pragma once

#include "base/containers/vector.h"
#include "symbols/elf/file.h"

typedef VECTOR(uint64_t) address_list;

/*
 * Fills `starts` with the address of each function, in order. False if the file has no call frames
 * that are safe to use; any cause is then among its problems.
 */
bool call_frames_validate(struct elf_file *file, size_t limit, address_list *starts);
