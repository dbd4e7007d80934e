#include "runtimes/jvm/site.h"

#include "base/bytes.h"
#include "runtimes/jvm/method.h"

enum {
	FREE_SEGMENT = 0xff,
	MAX_HOPS = 4096,
	MAX_FRAME_WORDS = 65536,
	MAX_INLINED = 128,
	LOOP_TAIL = 128,      /* bytes, with room for the counters of code that profiles itself */
	SCOPE_HEAD_SIZE = 15, /* three numbers */
};

const struct jvm_code_heap *jvm_code_heap_of(const struct jvm_process *process, uint64_t address)
{
	for (size_t i = 0; i < ARRAY_SIZE(process->heaps); i++)
		if (jvm_range_has(process->heaps[i].range, address))
			return &process->heaps[i];
	return NULL;
}

/* Each byte of the segment map says how far back to look next. 0 if the address is in no block. */
static uint64_t find_block(struct jvm_reader *reader, const struct jvm_code_heap *heap, uint64_t pc)
{
	uint64_t segment = (pc - heap->range.start) >> heap->segment_shift;

	for (int i = 0; i < MAX_HOPS; i++) {
		uint64_t hop = jvm_read(reader, heap->segment_map + segment, 1);

		if (!hop)
			return heap->range.start + (segment << heap->segment_shift);
		if (hop == FREE_SEGMENT || hop > segment)
			break;
		segment -= hop;
	}
	return 0;
}

/* Where the parts of a compiled method are. */
struct nmethod {
	uint64_t method, code, stubs;
	uint64_t metadata; /* the methods that scopes refer to */
	uint64_t scopes;
	struct jvm_range pc_descs;
};

static struct nmethod locate_parts(struct jvm_reader *reader, uint64_t blob)
{
	const struct jvm_layout *layout = reader->layout;
	bool is_split = layout->nmethod.immutable_data; /* the data is outside the code cache */
	uint64_t data =
		is_split ? jvm_read(reader, blob + layout->nmethod.immutable_data, 8) : blob;
	struct nmethod parts = {
		.method = jvm_read(reader, blob + layout->nmethod.method, 8),
		.stubs = blob + jvm_read(reader, blob + layout->nmethod.stubs_offset, 4),
		.pc_descs = { data + jvm_read(reader, blob + layout->nmethod.pcs_offset, 4),
			      data + jvm_read(reader, blob + layout->nmethod.pcs_end_offset, 4) },
	};

	if (is_split) {
		parts.code = blob + jvm_read(reader, blob + layout->blob.code_offset, 4);
		parts.metadata = jvm_read(reader, blob + layout->blob.mutable_data, 8) +
				 jvm_read(reader, blob + layout->blob.relocation_size, 4);
		parts.scopes = parts.pc_descs.end;
	} else {
		parts.code = jvm_read(reader, blob + layout->blob.code, 8);
		parts.metadata = blob + jvm_read(reader, blob + layout->nmethod.metadata_offset, 4);
		parts.scopes = jvm_read(reader, blob + layout->nmethod.scopes, 8);
	}
	return parts;
}

struct pc_desc {
	uint64_t pc;
	uint32_t scope; /* an offset; 0 for none */
};

/* The last before an address, and the first at or after it. Either may be zeroed. */
struct neighbours {
	struct pc_desc before, after;
};

static struct neighbours find_pc_descs(struct jvm_reader *reader, const struct nmethod *nmethod,
				       uint64_t pc)
{
	const struct jvm_layout *layout = reader->layout;
	uint64_t low = 0;
	uint64_t high = (nmethod->pc_descs.end - nmethod->pc_descs.start) / layout->pc_desc.size;
	struct neighbours found = { 0 };

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		uint64_t at = nmethod->pc_descs.start + middle * layout->pc_desc.size;
		int32_t offset = (int32_t)jvm_read(reader, at + layout->pc_desc.pc_offset, 4);
		struct pc_desc desc = {
			nmethod->code + (uint64_t)offset,
			(uint32_t)jvm_read(reader, at + layout->pc_desc.scope_offset, 4),
		};

		if (desc.pc < pc) {
			low = middle + 1;
			found.before = desc;
		} else {
			high = middle;
			found.after = desc;
		}
	}
	return found;
}

/* Where a jmp or a conditional jump at `pc` leads, or else to `pc`. */
static uint64_t jump_target(struct jvm_reader *reader, uint64_t pc)
{
	uint64_t code = jvm_read(reader, pc, 6);

	if ((code & 0xff) == 0xeb || (code & 0xf0) == 0x70)
		return pc + 2 + (uint64_t)(int8_t)(code >> 8);
	if ((code & 0xff) == 0xe9)
		return pc + 5 + (uint64_t)(int32_t)(code >> 8);
	if ((code & 0xf0ff) == 0x800f)
		return pc + 6 + (uint64_t)(int32_t)(code >> 16);
	return pc;
}

/*
 * Whether `pc` lies between a loop's safepoint poll, which is a test, and its jump back. Those few
 * instructions take many of a tight loop's samples, which the code after the loop must not get.
 */
static bool is_in_loop_tail(struct jvm_reader *reader, const struct nmethod *nmethod,
			    struct neighbours near, uint64_t pc)
{
	uint64_t poll = near.before.pc;
	struct jvm_range earlier = { nmethod->code, poll };

	if (pc - poll >= LOOP_TAIL ||
	    (jvm_read(reader, poll, 1) != 0x85 && jvm_read(reader, poll, 2) != 0x8541))
		return false;
	for (; pc - poll < LOOP_TAIL && pc < near.after.pc; pc++)
		if (jvm_range_has(earlier, jump_target(reader, pc)))
			return true;
	return false;
}

/* A description is of the code that leads up to its address. */
static struct pc_desc pc_desc_for(struct jvm_reader *reader, const struct nmethod *nmethod,
				  uint64_t pc, bool is_running)
{
	struct neighbours near = find_pc_descs(reader, nmethod, pc + is_running);

	return is_running && is_in_loop_tail(reader, nmethod, near, pc) ? near.before : near.after;
}

static bool add_frame(struct jvm_reader *reader, uint64_t address, int64_t bci,
		      struct jvm_site *site)
{
	const struct jvm_method *method = jvm_method_at(reader, address);

	if (method)
		jvm_method_append(reader, method, bci, &reader->scratch);
	return method && ++site->depth <= MAX_INLINED;
}

/* A scope starts with its caller's offset, its method's number from 1, and its bci plus 1. */
static bool add_scopes(struct jvm_reader *reader, const struct nmethod *nmethod, uint32_t scope,
		       struct jvm_site *site)
{
	uint32_t version = reader->layout->version;
	uint64_t method = 0;

	if (!scope)
		return add_frame(reader, nmethod->method, -1, site);
	while (scope) {
		char head[SCOPE_HEAD_SIZE] = { 0 };
		struct cursor numbers = cursor_over((struct bytes){ head, sizeof(head) });

		/* The last scope is shorter, and memory may end after it. Then zeros are left. */
		remote_snapshot_read(&reader->snapshot, nmethod->scopes + scope, head,
				     sizeof(head));
		scope = jvm_take_number(&numbers, version);
		uint64_t number = jvm_take_number(&numbers, version);
		int64_t bci = (int64_t)jvm_take_number(&numbers, version) - 1;

		method = number ? jvm_read(reader, nmethod->metadata + 8 * (number - 1), 8) : 0;
		if (!add_frame(reader, method, max64(bci, 0), site))
			return false;
	}
	return method == nmethod->method;
}

/* call rel32, or call r10. */
static bool follows_call(struct jvm_reader *reader, uint64_t pc)
{
	return jvm_read(reader, pc - 5, 1) == 0xe8 || jvm_read(reader, pc - 3, 3) == 0xd2ff41;
}

/* pop rbp; or, in a prologue, either size of sub rsp, or mov rbp, rsp. */
static bool has_only_fp(struct jvm_reader *reader, uint64_t pc, bool is_in_prologue)
{
	uint64_t code = jvm_read(reader, pc, 3);

	return is_in_prologue ? code == 0xec8348 || code == 0xec8148 || code == 0xec8b48
			      : (code & 0xff) == 0x5d;
}

static bool describe_nmethod(struct jvm_reader *reader, uint64_t blob, uint64_t pc, bool is_running,
			     struct jvm_site *site)
{
	const struct jvm_layout *layout = reader->layout;
	struct nmethod nmethod = locate_parts(reader, blob);
	struct pc_desc desc = pc_desc_for(reader, &nmethod, pc, is_running);
	/* It is 16 bits wide in later versions, and small in all. */
	int16_t complete = (int16_t)jvm_read(reader, blob + layout->blob.frame_complete, 2);

	/* No two compilations share an id. A negative state is that of one still being built. */
	jvm_entry_rely_on(reader, &site->entry, blob + layout->nmethod.compile_id, 4);
	if (pc < nmethod.code || (int8_t)jvm_read(reader, blob + layout->nmethod.state, 1) < 0)
		return false;
	site->original_pc_offset =
		(uint32_t)jvm_read(reader, blob + layout->nmethod.original_pc_offset, 4);
	site->is_in_prologue = is_running && (int64_t)(pc - nmethod.code) < complete;
	site->has_only_fp = is_running && has_only_fp(reader, pc, site->is_in_prologue);
	if (nmethod.pc_descs.start == nmethod.pc_descs.end)
		site->kind = JVM_SITE_WRAPPER;
	else if (is_running)
		site->kind = JVM_SITE_OTHER;
	else if (desc.pc == pc)
		site->kind = JVM_SITE_DESCRIBED;
	else if (pc >= nmethod.stubs)
		site->kind = JVM_SITE_DEOPTIMISED;
	else
		site->kind = follows_call(reader, pc) ? JVM_SITE_LEAF_CALL : JVM_SITE_OTHER;
	reader->scratch.size = 0;
	if (!add_scopes(reader, &nmethod,
			site->is_in_prologue || site->has_only_fp ? 0 : desc.scope, site))
		return false;
	site->frames = jvm_text_add(reader, buffer_bytes(&reader->scratch));
	return true;
}

static bool describe(struct jvm_reader *reader, uint64_t block, uint64_t pc, bool is_running,
		     struct jvm_site *site)
{
	const struct jvm_layout *layout = reader->layout;
	uint64_t blob = block + layout->block.size;
	char text[48] = { 0 };

	/* A freed block keeps its contents, even when its end is given to other code. */
	if (jvm_entry_read(reader, &site->entry, block + layout->block.is_used, 1) != 1 ||
	    pc - blob >= jvm_entry_read(reader, &site->entry, blob + layout->blob.length, 4))
		return false;
	uint64_t words = jvm_entry_read(reader, &site->entry, blob + layout->blob.frame_size, 4);

	site->frame_size = words < MAX_FRAME_WORDS ? 8 * (uint32_t)words : 0;
	remote_snapshot_read(&reader->snapshot,
			     jvm_entry_read(reader, &site->entry, blob + layout->blob.name, 8),
			     text, sizeof(text) - 1);
	struct bytes name = bytes_of(text);

	if (text_equals(name, "nmethod") || text_equals(name, "native nmethod"))
		return describe_nmethod(reader, blob, pc, is_running, site);
	/* The rest of a virtual thread's frames are in the heap; an upcall's caller is C. */
	if (text_contains(name, "continuation") || text_starts_with(name, "upcall_stub"))
		site->kind = JVM_SITE_BARRIER;
	return true;
}

const struct jvm_site *jvm_site_at(struct jvm_reader *reader, uint64_t pc, bool is_running)
{
	const struct jvm_code_heap *heap = jvm_code_heap_of(reader->process, pc);
	uint64_t key = jvm_key(reader, pc) ^ (uint64_t)is_running << 47;
	struct jvm_site site = { .kind = JVM_SITE_STUB };

	if (!heap)
		return NULL;
	struct jvm_site *known = keyed_vector_find(&reader->sites, key);

	if (known && jvm_entry_use(reader, &known->entry))
		return known;
	uint64_t block = find_block(reader, heap, pc);

	if (!block || !jvm_entry_init(reader, &site.entry) ||
	    !describe(reader, block, pc, is_running, &site))
		return NULL;
	keyed_vector_remove(&reader->sites, key);
	keyed_vector_add(&reader->sites, key, site);
	return keyed_vector_find(&reader->sites, key);
}
