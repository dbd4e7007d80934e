#include "capture/tracker/objects.h"

#include "base/bytes.h"
#include "capture/tracker/tracker.h"

#define NOTABLE_BYTES (4 * MIB)
/* Past this the table starts afresh, and an object that is used again gets another number. */
#define MOST_OBJECTS 65536

struct object_entry {
	int64_t number;
	int64_t waited_ns;
	int64_t bytes;
	int64_t size_bytes; /* as last written */
	bool is_named;
};

void object_table_deinit(struct object_table *table)
{
	strings_deinit(&table->keys);
	vector_deinit(&table->entries);
	map_deinit(&table->job_slots);
}

/* A FIFO's inode is soon another file's. */
static uint64_t key_of_pipe(struct object_ref ref, struct bytes name)
{
	return name.size ? text_hash(name) : (uint64_t)ref.inode;
}

void object_table_add_job_slots(struct object_table *table, struct object_ref ref,
				struct bytes name)
{
	if (table->job_slots.count < MOST_OBJECTS)
		map_put(&table->job_slots, key_of_pipe(ref, name), true);
}

bool object_table_has_job_slots(const struct object_table *table, struct object_ref ref,
				struct bytes name)
{
	return (ref.kind == OBJECT_PIPE || ref.kind == OBJECT_FIFO) &&
	       map_get(&table->job_slots, key_of_pipe(ref, name)) != NO_ID;
}

/* What tells one with no name from others of its kind. Scans do not ask for what never varies. */
static struct object_ref identity_of(const struct object_use *use)
{
	struct object_ref ref = use->ref;

	if (use->name.size)
		ref.device = ref.inode = 0;
	if (ref.kind == OBJECT_PIPE || ref.kind == OBJECT_JOB_SLOTS || object_is_socket(ref.kind))
		ref.device = 0;
	return ref;
}

/* A private use has a number of its own, which another process's use cannot give a name to. */
static struct object_entry *entry_for(struct object_table *table, const struct object_use *use,
				      bool is_withheld)
{
	struct object_ref ref = identity_of(use);
	int64_t key[] = { ref.kind,   ref.writes == 1, is_withheld,
			  ref.device, ref.inode,       (int64_t)text_hash(use->name) };

	if (table->entries.count == MOST_OBJECTS) {
		strings_deinit(&table->keys);
		table->keys = (struct strings){ 0 };
		table->entries.count = 0;
	}
	string_id index = strings_intern(&table->keys, (struct bytes){ (char *)key, sizeof(key) });

	if (index == table->entries.count)
		vector_push(&table->entries, (struct object_entry){ 0 });
	return &table->entries.items[index];
}

int64_t tracker_object(struct tracker *tracker, const struct tracked *process,
		       struct object_use use)
{
	if (use.ref.kind <= OBJECT_UNKNOWN || use.ref.kind >= OBJECT_KIND_END)
		return UNKNOWN;
	if (object_table_has_job_slots(&tracker->objects, use.ref, use.name))
		use.ref.kind = OBJECT_JOB_SLOTS;
	bool is_private = !tracker_may_name_for(tracker, process);
	bool is_withheld = is_private && use.name.size;
	struct object_entry *entry = entry_for(&tracker->objects, &use, is_withheld);

	/* A size can tell which file it was, or how long the password in it is. */
	if (is_private)
		use.ref.size_bytes = UNKNOWN;
	entry->waited_ns = add_known(entry->waited_ns, use.waited_ns);
	entry->bytes = add_known(entry->bytes, use.bytes);
	bool earns_name = use.name.size && !is_withheld && !entry->is_named &&
			  (entry->waited_ns >= NOTABLE_WAIT || entry->bytes >= NOTABLE_BYTES);
	bool has_grown = use.ref.size_bytes - use.ref.size_bytes / 8 > entry->size_bytes;

	if (entry->number && !earns_name && !has_grown)
		return entry->number;
	struct event event = tracker_event(tracker, EVENT_OBJECT, NULL);

	event.object.number = entry->number = entry->number ?: ++tracker->objects.last_number;
	event.object.kind = use.ref.kind;
	event.object.writes = use.ref.writes == 1;
	/* Any other inode would tell which file it was, and a futex's is an address. */
	if (use.ref.kind == OBJECT_PIPE)
		event.object.inode = use.ref.inode;
	event.object.size_bytes = entry->size_bytes = use.ref.size_bytes;
	event.object.is_withheld = is_withheld;
	if (earns_name)
		event.text = use.name;
	entry->is_named |= earns_name;
	tracker_emit_masked(tracker, &event);
	return entry->number;
}
