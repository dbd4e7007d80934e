/*
 * What the parts of the JVM's reader share: the process in hand, its memory, and the cache.
 *
 * Classes and code are unloaded, and their addresses used again. So each cached entry keeps its
 * evidence: the bytes that identified it. A walk trusts the cache, and then the evidence of all
 * that it used is compared with the process's memory, in one system call.
 */
#pragma once

#include "base/containers/keyed_vector.h"
#include "runtimes/jvm/layout.h"
#include "runtimes/runtime.h"

#define JVM_MAX_DEPTH 1024

struct jvm_range {
	uint64_t start, end;
};

static inline bool jvm_range_has(struct jvm_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

struct jvm_code_heap {
	struct jvm_range range;
	uint64_t segment_map;
	uint32_t segment_shift;
};

struct jvm_process {
	struct jvm_layout layout;
	struct jvm_range libjvm;
	/* These are filled in as the VM starts. */
	struct jvm_code_heap heaps[4];
	struct jvm_range interpreter;
	uint64_t call_stub_return; /* where a call from C++ to Java returns to */
	bool has_started;
};

/* A part of one of the cache's buffers. */
struct jvm_slice {
	uint32_t at, size;
};

struct jvm_entry {
	uint64_t serial; /* of the process */
	uint64_t walk;	 /* the last that used it */
	struct jvm_slice evidence;
};

struct jvm_method {
	struct jvm_entry entry;
	struct jvm_slice name, file, lines;
	struct jvm_range bytecodes; /* empty for a native method */
};

enum jvm_site_kind {
	JVM_SITE_STUB,
	JVM_SITE_BARRIER,   /* a stub whose callers are not found from the stack */
	JVM_SITE_WRAPPER,   /* of a native method */
	JVM_SITE_DESCRIBED, /* a compiled method, at a call or poll that the compiler described */
	JVM_SITE_LEAF_CALL, /* after a call that cannot stop, and so has no description */
	JVM_SITE_DEOPTIMISED,
	JVM_SITE_OTHER,
};

/* An address in the code cache, outside the interpreter. */
struct jvm_site {
	struct jvm_entry entry;
	enum jvm_site_kind kind;
	struct jvm_slice frames; /* as runtime_frame_append() writes them */
	uint32_t depth;		 /* how many */
	uint32_t frame_size;	 /* in bytes, with the return address; 0 if it is not fixed */
	uint32_t original_pc_offset;
	bool is_in_prologue;
	bool has_only_fp; /* on the stack, below the return address */
};

struct jvm_reader {
	const struct jvm_process *process;
	const struct jvm_layout *layout;
	uint64_t serial, walk;
	struct remote_snapshot snapshot;
	struct block_list no_prefetch;

	KEYED_VECTOR(struct jvm_method) methods;
	KEYED_VECTOR(struct jvm_site) sites;
	struct buffer text, evidence;

	struct buffer expected; /* what the pieces of `checks` should hold */
	struct remote_batch checks, runs;
	struct buffer scratch;
};

void jvm_reader_deinit(struct jvm_reader *reader);

void jvm_reader_begin(struct jvm_reader *reader, struct runtime_target *target);
/* Whether all the entries used since then were still true. If not, it empties the cache. */
bool jvm_reader_confirm(struct jvm_reader *reader);

/* A number of up to 8 bytes; 0 if it cannot be read. */
uint64_t jvm_read(struct jvm_reader *reader, uint64_t address, size_t width);
/* Appends to `out`. The caller limits `size`. */
bool jvm_read_into(struct jvm_reader *reader, uint64_t address, size_t size, struct buffer *out);

/* The key of an address of the process in hand. */
uint64_t jvm_key(const struct jvm_reader *reader, uint64_t address);
/* False if the entry is another process's. */
bool jvm_entry_use(struct jvm_reader *reader, struct jvm_entry *entry);
/* Starts a new entry, or returns false if there is no room in this walk. */
bool jvm_entry_init(struct jvm_reader *reader, struct jvm_entry *entry);
/* Adds to the evidence of the newest entry. */
void jvm_entry_rely_on(struct jvm_reader *reader, struct jvm_entry *entry, uint64_t address,
		       size_t size);
/* Both jvm_read() and jvm_entry_rely_on(). */
uint64_t jvm_entry_read(struct jvm_reader *reader, struct jvm_entry *entry, uint64_t address,
			size_t width);

struct jvm_slice jvm_text_add(struct jvm_reader *reader, struct bytes text);

/* Valid until text is added. */
static inline struct bytes jvm_text(const struct jvm_reader *reader, struct jvm_slice slice)
{
	return slice.size ? (struct bytes){ reader->text.data + slice.at, slice.size }
			  : bytes_of("");
}
