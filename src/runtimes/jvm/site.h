/* What is at an address in the code cache: a stub, or a compiled method and those inlined there. */
#pragma once

#include "runtimes/jvm/reader.h"

/* The heap that holds the address, or NULL. */
const struct jvm_code_heap *jvm_code_heap_of(const struct jvm_process *process, uint64_t address);

/* `pc` is a return address unless `is_running`. NULL if no code is there. Valid until the next. */
const struct jvm_site *jvm_site_at(struct jvm_reader *reader, uint64_t pc, bool is_running);
