#include "runtimes/jvm/reader.h"

#include "base/units.h"

/* Past this the cache is emptied before the next walk, and no walk may take it to twice this. */
#define CACHE_LIMIT ((size_t)4 * MIB)

static size_t cache_size(const struct jvm_reader *reader)
{
	return reader->text.size + reader->evidence.size +
	       reader->methods.count * sizeof(struct jvm_method) +
	       reader->sites.count * sizeof(struct jvm_site);
}

static void empty_cache(struct jvm_reader *reader)
{
	keyed_vector_deinit(&reader->methods);
	keyed_vector_deinit(&reader->sites);
	reader->text.size = reader->evidence.size = 0;
}

void jvm_reader_deinit(struct jvm_reader *reader)
{
	empty_cache(reader);
	buffer_deinit(&reader->text);
	buffer_deinit(&reader->evidence);
	buffer_deinit(&reader->expected);
	buffer_deinit(&reader->scratch);
	remote_batch_deinit(&reader->snapshot.blocks);
	remote_batch_deinit(&reader->checks);
	remote_batch_deinit(&reader->runs);
}

void jvm_reader_begin(struct jvm_reader *reader, struct runtime_target *target)
{
	if (cache_size(reader) > CACHE_LIMIT)
		empty_cache(reader);
	reader->process = target->process;
	reader->layout = &reader->process->layout;
	reader->serial = target->serial;
	reader->walk++;
	reader->no_prefetch.count = reader->expected.size = 0;
	reader->snapshot.has_small_blocks = true;
	remote_snapshot_take(&reader->snapshot, &target->memory, &reader->no_prefetch);
	remote_batch_clear(&reader->checks);
}

bool jvm_reader_confirm(struct jvm_reader *reader)
{
	struct bytes expected = buffer_bytes(&reader->expected);
	bool is_true = true;

	if (!expected.size)
		return true;
	remote_batch_gather(&reader->checks, &reader->runs, reader->snapshot.memory);
	vector_for_each(piece, &reader->checks.pieces)
		is_true &= piece->size > 0;
	if (is_true && !memcmp(reader->checks.data.data, expected.data, expected.size))
		return true;
	if (!reader->snapshot.memory->is_gone)
		empty_cache(reader);
	return false;
}

uint64_t jvm_read(struct jvm_reader *reader, uint64_t address, size_t width)
{
	uint64_t value = 0;

	return remote_snapshot_read(&reader->snapshot, address, &value, width) ? value : 0;
}

bool jvm_read_into(struct jvm_reader *reader, uint64_t address, size_t size, struct buffer *out)
{
	if (!remote_snapshot_read(&reader->snapshot, address, buffer_reserve(out, size + 1), size))
		return false;
	out->size += size;
	return true;
}

uint64_t jvm_key(const struct jvm_reader *reader, uint64_t address)
{
	return address ^ reader->serial << 48;
}

/* Evidence is a run of these, each with its bytes after it. */
struct exhibit {
	uint64_t address, size;
};

bool jvm_entry_use(struct jvm_reader *reader, struct jvm_entry *entry)
{
	if (entry->serial != reader->serial)
		return false;
	if (entry->walk == reader->walk)
		return true;
	entry->walk = reader->walk;
	for (size_t done = 0; done < entry->evidence.size;) {
		const char *next = reader->evidence.data + entry->evidence.at + done;
		struct exhibit exhibit;

		memcpy(&exhibit, next, sizeof(exhibit));
		remote_batch_add(&reader->checks, exhibit.address, exhibit.size);
		buffer_append(&reader->expected, next + sizeof(exhibit), exhibit.size);
		done += sizeof(exhibit) + exhibit.size;
	}
	return true;
}

bool jvm_entry_init(struct jvm_reader *reader, struct jvm_entry *entry)
{
	*entry = (struct jvm_entry){ reader->serial,
				     reader->walk,
				     { (uint32_t)reader->evidence.size } };
	return cache_size(reader) < 2 * CACHE_LIMIT;
}

void jvm_entry_rely_on(struct jvm_reader *reader, struct jvm_entry *entry, uint64_t address,
		       size_t size)
{
	struct exhibit exhibit = { address, size };

	buffer_append(&reader->evidence, &exhibit, sizeof(exhibit));
	if (size && jvm_read_into(reader, address, size, &reader->evidence))
		entry->evidence.size += (uint32_t)(sizeof(exhibit) + size);
	else
		reader->evidence.size -= sizeof(exhibit);
}

uint64_t jvm_entry_read(struct jvm_reader *reader, struct jvm_entry *entry, uint64_t address,
			size_t width)
{
	jvm_entry_rely_on(reader, entry, address, width);
	return jvm_read(reader, address, width);
}

struct jvm_slice jvm_text_add(struct jvm_reader *reader, struct bytes text)
{
	struct jvm_slice slice = { (uint32_t)reader->text.size, (uint32_t)text.size };

	buffer_append(&reader->text, text.data, text.size);
	return slice;
}
