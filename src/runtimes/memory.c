#include "runtimes/memory.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/system/seccomp.h"

enum {
	BLOCK = 4096, /* divides every page size, so a block is readable whole or not at all */
	SMALL_BLOCK = 512,
	MAX_BLOCKS = 128,  /* in one snapshot */
	MAX_VECTORS = 256, /* in one system call */
};

/* Returns how many bytes were read: the kernel stops at the first that it cannot. */
static size_t read_vectors(struct remote_memory *memory, struct iovec local,
			   const struct iovec *remote, size_t count)
{
	if (memory->is_refused || memory->is_gone)
		return 0;
	ssize_t got = seccomp_guard(SYS_process_vm_readv,
				    process_vm_readv(memory->tid, &local, 1, remote, count, 0));

	memory->pieces_read += (int64_t)count;
	if (got >= 0)
		return (size_t)got;
	memory->is_gone = errno == ESRCH;
	/* A seccomp filter may answer with any of these. */
	memory->is_refused = errno == EPERM || errno == EACCES || errno == ENOSYS;
	return 0;
}

bool remote_memory_read(struct remote_memory *memory, uint64_t address, void *out, size_t size)
{
	struct iovec remote = { (void *)address, size };

	return read_vectors(memory, (struct iovec){ out, size }, &remote, 1) == size;
}

uint64_t remote_memory_word(struct remote_memory *memory, uint64_t address)
{
	uint64_t word;

	return remote_memory_read(memory, address, &word, sizeof(word)) ? word : 0;
}

void remote_batch_deinit(struct remote_batch *batch)
{
	vector_deinit(&batch->pieces);
	buffer_deinit(&batch->data);
}

void remote_batch_clear(struct remote_batch *batch)
{
	batch->pieces.count = batch->done = batch->data.size = 0;
}

uint32_t remote_batch_add(struct remote_batch *batch, uint64_t address, size_t size)
{
	struct remote_piece piece = { address, size, batch->data.size };

	buffer_reserve(&batch->data, size + 1);
	batch->data.size += size;
	return (uint32_t)vector_push(&batch->pieces, piece);
}

void remote_batch_read(struct remote_batch *batch, struct remote_memory *memory)
{
	while (batch->done < batch->pieces.count) {
		struct remote_piece *pieces = batch->pieces.items + batch->done;
		size_t count =
			(size_t)min64((int64_t)(batch->pieces.count - batch->done), MAX_VECTORS);
		struct iovec local = { batch->data.data + pieces->at, 0 };
		struct iovec remote[MAX_VECTORS];
		size_t whole = 0;

		for (size_t i = 0; i < count; i++) {
			remote[i] = (struct iovec){ (void *)pieces[i].address, pieces[i].size };
			local.iov_len += pieces[i].size;
		}
		size_t got = read_vectors(memory, local, remote, count);

		while (whole < count && pieces[whole].size <= got)
			got -= pieces[whole++].size;
		if (whole < count)
			pieces[whole++].size = 0;
		batch->done += whole;
	}
}

/* Gives each piece a run that covers it. Two blocks that share a slot only cost more runs. */
static void plan_runs(struct remote_batch *batch, struct remote_batch *runs)
{
	uint32_t by_block[1021] = { 0 }; /* one more than the run's index */

	vector_for_each(piece, &batch->pieces) {
		uint32_t *slot = &by_block[piece->address / BLOCK % ARRAY_SIZE(by_block)];

		if (!*slot ||
		    runs->pieces.items[*slot - 1].address / BLOCK != piece->address / BLOCK)
			*slot = 1 + (uint32_t)vector_push(&runs->pieces, *piece);
		piece->run = *slot - 1;
		struct remote_piece *run = &runs->pieces.items[piece->run];
		int64_t run_start = (int64_t)(run->address % BLOCK);
		int64_t start = (int64_t)(piece->address % BLOCK);
		int64_t end = max64(run_start + (int64_t)run->size, start + (int64_t)piece->size);

		if (start < run_start)
			run->address = piece->address;
		run->size = (size_t)(end - min64(start, run_start));
	}
}

void remote_batch_gather(struct remote_batch *batch, struct remote_batch *scratch,
			 struct remote_memory *memory)
{
	remote_batch_clear(scratch);
	plan_runs(batch, scratch);
	vector_for_each(run, &scratch->pieces) {
		run->at = scratch->data.size;
		buffer_reserve(&scratch->data, run->size + 1);
		scratch->data.size += run->size;
	}
	remote_batch_read(scratch, memory);
	vector_for_each(piece, &batch->pieces) {
		const struct remote_piece *run = &scratch->pieces.items[piece->run];

		if (run->size)
			memcpy(batch->data.data + piece->at,
			       scratch->data.data + run->at + (piece->address - run->address),
			       piece->size);
		else
			piece->size = 0;
	}
	batch->done = batch->pieces.count;
}

static size_t block_size(const struct remote_snapshot *snapshot)
{
	return snapshot->has_small_blocks ? SMALL_BLOCK : BLOCK;
}

void remote_snapshot_take(struct remote_snapshot *snapshot, struct remote_memory *memory,
			  struct block_list *prefetch)
{
	snapshot->memory = memory;
	snapshot->prefetch = prefetch;
	remote_batch_clear(&snapshot->blocks);
	for (size_t i = 0; i < prefetch->count; i++)
		remote_batch_add(&snapshot->blocks, prefetch->blocks[i], block_size(snapshot));
	remote_batch_read(&snapshot->blocks, memory);
	prefetch->count = 0;
}

static void note_block(struct block_list *prefetch, uint64_t block)
{
	for (size_t i = prefetch->count; i--;)
		if (prefetch->blocks[i] == block)
			return;
	if (prefetch->count < ARRAY_SIZE(prefetch->blocks))
		prefetch->blocks[prefetch->count++] = block;
}

static struct bytes block_at(struct remote_snapshot *snapshot, uint64_t address)
{
	struct remote_batch *blocks = &snapshot->blocks;
	uint32_t index = 0;

	while (index < blocks->pieces.count && blocks->pieces.items[index].address != address)
		index++;
	if (index == blocks->pieces.count) {
		if (index == MAX_BLOCKS)
			remote_batch_clear(blocks);
		index = remote_batch_add(blocks, address, block_size(snapshot));
		remote_batch_read(blocks, snapshot->memory);
	}
	return remote_batch_get(blocks, index);
}

bool remote_snapshot_read(struct remote_snapshot *snapshot, uint64_t address, void *out,
			  size_t size)
{
	for (size_t done = 0; done < size;) {
		size_t offset = (address + done) & (block_size(snapshot) - 1);
		size_t room = block_size(snapshot) - offset;
		size_t part = size - done < room ? size - done : room;
		struct bytes block = block_at(snapshot, address + done - offset);

		if (!block.size)
			return false;
		note_block(snapshot->prefetch, address + done - offset);
		memcpy((char *)out + done, block.data + offset, part);
		done += part;
	}
	return true;
}
