/* What a running VM has set up: its generated code, and its threads. */
#pragma once

#include "runtimes/jvm/reader.h"

/* Fills in the addresses of the generated code. False if there can be no Java frames yet. */
bool jvm_locate_code(struct jvm_reader *reader, struct jvm_process *process);

/* Only a hint, which is checked on use. */
struct jvm_thread {
	uint64_t address; /* of its JavaThread */
	int searches;
	bool has_run_java;
};

/* Where the JavaFrameAnchor is of the thread whose stack holds `sp`; 0 if it has none. */
uint64_t jvm_thread_anchor(struct jvm_reader *reader, struct jvm_thread *thread, uint64_t sp);
