#include "import/acrn/acrn.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/bytes.h"
#include "base/containers/map.h"
#include "base/units.h"
#include "import/acrn/record.h"
#include "model/event_queue.h"

/* Small enough to be still in the first-level cache when the analysis reads it. */
#define BATCH_SIZE 128
/* A CPU's start, two new threads, and the switch between them. */
#define MOST_EVENTS_OF_RECORD 4
/* An exit, its detail and its entry. */
#define MOST_RECORDS_OF_EVENT ((size_t)3)
/* There are names for 100 VMs. The rest is for the hypervisor's own threads. */
#define MOST_THREADS 160
#define NAME_SIZE 4
/* About 10 ms. A TSC that leaps further is checked against those of the next two records. */
#define LONGEST_USUAL_STEP (INT64_C(1) << 24)
#define BYTES_IN_VIEW ((size_t)3 * ACRN_RECORD_SIZE)

struct cpu {
	int64_t last_tsc;
	int64_t records;
	bool has_file;
};

struct recent_name {
	uint32_t packed;
	uint32_t number;
};

struct reader {
	struct source source;
	acrn_file_list files;
	size_t next_file;
	bool has_ended;

	struct input *input; /* NULL between files */
	int cpu;	     /* of this file's last record; -1 before its first */
	bool is_mixed;

	struct cpu cpus[ACRN_CPU_LIMIT];
	struct map thread_by_name;
	struct recent_name recent_names[UINT8_MAX + 1];
	char names[MOST_THREADS][NAME_SIZE + 1];
	int64_t gap_counts[GAP_UNKNOWN]; /* by kind */
	bool is_truncated;

	struct event events[BATCH_SIZE];
	struct event_queue rest; /* all that has no place among a file's records */
};

static struct event cpu_event(int cpu, int64_t tsc, int64_t records)
{
	struct event event = event_of(EVENT_VM_CPU, tsc, TRACK_JOB);

	event.vm_cpu.cpu = cpu;
	event.vm_cpu.records = records;
	return event;
}

/* A record has only the start of "vm7:vcpu1", "vm12:vcpu0" or "idle3". False if it is no name. */
static bool unpack_name(uint32_t packed, char name[NAME_SIZE + 1])
{
	int size = 0;

	for (; packed && (char)packed != ':'; packed >>= 8) {
		if (!isgraph((unsigned char)packed))
			return false;
		name[size++] = (char)packed;
	}
	name[size] = '\0';
	return size;
}

static enum vm_role role_of(struct bytes name)
{
	if (text_starts_with(name, "vm") && is_known(text_to_number(text_after(name, 2))))
		return VM_ROLE_VCPU;
	return text_equals(name, "idle") ? VM_ROLE_IDLE : VM_ROLE_HYPERVISOR;
}

/* Returns its number, or 0. */
static uint32_t define_thread(struct reader *reader, uint32_t packed, int64_t tsc,
			      struct event **out)
{
	uint32_t index = (uint32_t)reader->thread_by_name.count;
	struct event event = event_of(EVENT_VM_THREAD, tsc, TRACK_JOB);

	if (index == MOST_THREADS || !unpack_name(packed, reader->names[index])) {
		reader->gap_counts[GAP_ACRN_UNNAMED]++;
		return 0;
	}
	event.text = bytes_of(reader->names[index]);
	event.vm_thread.number = index + 1;
	event.vm_thread.role = role_of(event.text);
	*(*out)++ = event;
	map_put(&reader->thread_by_name, packed, index + 1);
	return index + 1;
}

static struct recent_name *recent_slot(struct reader *reader, uint32_t packed)
{
	return &reader->recent_names[(packed * UINT32_C(0x9e3779b1)) >> 24];
}

static uint32_t thread_named(struct reader *reader, uint32_t packed, int64_t tsc,
			     struct event **out)
{
	uint32_t number = map_get(&reader->thread_by_name, packed);

	if (number == NO_ID)
		number = define_thread(reader, packed, tsc, out);
	*recent_slot(reader, packed) = (struct recent_name){ packed, number };
	return number;
}

/* These two set only the numbers that their kinds have. */
static void set_switch(struct event *out, struct acrn_record record, uint32_t from, uint32_t to)
{
	out->time = record.tsc;
	out->kind = EVENT_VM_SWITCH;
	out->vm_switch.cpu = acrn_cpu(record);
	out->vm_switch.from = from;
	out->vm_switch.to = to;
	out->vm_switch.was_running = 0;
}

static void set_exit_step(struct event *out, enum event_kind kind, struct acrn_record record)
{
	out->time = record.tsc;
	out->kind = kind;
	out->vm_exit.cpu = acrn_cpu(record);
	out->vm_exit.reason = (uint16_t)record.payload;
	out->vm_exit.vector = kind == EVENT_VM_INTERRUPT ? (uint16_t)record.payload : UNKNOWN;
	out->vm_exit.length = UNKNOWN;
}

static struct event *add_events(struct reader *reader, struct acrn_record record, struct event *out)
{
	uint64_t id = acrn_id(record);

	if (id == ACRN_SWITCH) {
		uint32_t from = thread_named(reader, (uint32_t)record.payload, record.tsc, &out);
		uint32_t to = thread_named(reader, record.payload >> 32, record.tsc, &out);

		set_switch(out++, record, from, to);
	} else if (id == ACRN_EXIT) {
		set_exit_step(out++, EVENT_VM_EXIT, record);
	} else if (id == ACRN_ENTRY) {
		set_exit_step(out++, EVENT_VM_ENTRY, record);
	} else if (id == ACRN_INTERRUPT) {
		set_exit_step(out++, EVENT_VM_INTERRUPT, record);
	} else if (id == ACRN_UNHANDLED) {
		set_exit_step(out++, EVENT_VM_UNHANDLED, record);
	}
	return out;
}

/*
 * Time never goes back, so one garbled TSC far ahead would swallow all the rest. It is known by the
 * next two records, which go on from where it left. Then it takes the time of the first of them.
 */
static int64_t credible_tsc(struct acrn_record record, int64_t last_tsc, struct cursor ahead)
{
	if (record.tsc - last_tsc <= LONGEST_USUAL_STEP || ahead.left / ACRN_RECORD_SIZE < 2)
		return record.tsc;
	struct acrn_record next = acrn_take_record(&ahead), after = acrn_take_record(&ahead);
	bool is_stray = acrn_record_is_sound(next) && acrn_cpu(next) == acrn_cpu(record) &&
			acrn_cpu(after) == acrn_cpu(record) && last_tsc <= next.tsc &&
			next.tsc <= after.tsc && after.tsc < record.tsc;

	return is_stray ? next.tsc : record.tsc;
}

/* Whatever it is, and whatever is wrong with it. */
static struct event *add_any_record(struct reader *reader, struct cursor *unread, struct event *out)
{
	struct acrn_record record = acrn_take_record(unread);
	struct cpu *cpu = &reader->cpus[acrn_cpu(record)];

	if (!acrn_record_is_sound(record)) {
		reader->gap_counts[acrn_record_is_zero(record) ? GAP_ACRN_ZEROS
							       : GAP_ACRN_MALFORMED]++;
		return out;
	}
	int64_t tsc = credible_tsc(record, cpu->last_tsc, *unread);

	reader->gap_counts[GAP_ACRN_STRAY] += tsc != record.tsc;
	record.tsc = tsc;
	reader->is_mixed |= reader->cpu >= 0 && reader->cpu != acrn_cpu(record);
	reader->cpu = acrn_cpu(record);
	if (!cpu->records++)
		*out++ = cpu_event(reader->cpu, record.tsc, 0);
	reader->gap_counts[GAP_ACRN_BACKWARD] += record.tsc < cpu->last_tsc;
	record.tsc = cpu->last_tsc = max64(record.tsc, cpu->last_tsc);
	return add_events(reader, record, out);
}

/* Folds into an exit its detail and its entry, if they come next. Returns the last time taken. */
static int64_t complete_exit(struct event *exit, struct cursor *cursor, uint64_t cpu)
{
	const uint64_t entry_head = acrn_head(ACRN_ENTRY, ACRN_TWO_WORDS, cpu);
	struct cursor ahead = *cursor;
	struct acrn_record detail = acrn_take_record(&ahead), entry = detail;
	uint64_t detail_head = detail.head & ~UINT64_C(0xff);

	if (detail_head == acrn_head(ACRN_DETAIL, ACRN_TWO_WORDS, cpu) ||
	    detail_head == acrn_head(ACRN_DETAIL, ACRN_FOUR_HALVES, cpu))
		entry = acrn_take_record(&ahead);
	if (entry.head != entry_head || detail.tsc < exit->time || entry.tsc < detail.tsc ||
	    entry.tsc - exit->time > LONGEST_USUAL_STEP)
		return exit->time;
	/* All ones is UNKNOWN. A branch here could not be predicted. */
	exit->vm_exit.vector =
		(uint16_t)detail.payload | -(int64_t)(acrn_id(detail) != ACRN_INTERRUPT);
	exit->vm_exit.length = entry.tsc - exit->time;
	*cursor = ahead;
	return entry.tsc;
}

/* False unless both of its names have been met lately. */
static bool set_usual_switch(struct reader *reader, struct event *out, struct acrn_record record)
{
	struct recent_name from = *recent_slot(reader, (uint32_t)record.payload);
	struct recent_name to = *recent_slot(reader, record.payload >> 32);

	if (((uint64_t)to.packed << 32 | from.packed) != record.payload || !from.number ||
	    !to.number)
		return false;
	set_switch(out, record, from.number, to.number);
	return true;
}

/*
 * A short cut for nearly all of a trace: exits, entries and switches with no flaw, on the same CPU
 * as the record before. It stops at anything else.
 */
static struct event *add_usual_records(struct reader *reader, struct cursor *unread,
				       struct event *out, const struct event *limit)
{
	const uint64_t number = (uint64_t)reader->cpu;
	struct cpu *cpu = &reader->cpus[number];
	struct cursor cursor = *unread;
	int64_t last_tsc = cpu->last_tsc;

	for (; out < limit && cursor.left >= MOST_RECORDS_OF_EVENT * ACRN_RECORD_SIZE; out++) {
		struct cursor ahead = cursor;
		struct acrn_record record = acrn_take_record(&ahead);

		/* A step back is huge too. */
		if ((uint64_t)record.tsc - (uint64_t)last_tsc > LONGEST_USUAL_STEP)
			break;
		if (record.head == acrn_head(ACRN_EXIT, ACRN_TWO_WORDS, number)) {
			set_exit_step(out, EVENT_VM_EXIT, record);
			record.tsc = complete_exit(out, &ahead, number);
		} else if (record.head == acrn_head(ACRN_ENTRY, ACRN_TWO_WORDS, number)) {
			set_exit_step(out, EVENT_VM_ENTRY, record);
		} else if (record.head != acrn_head(ACRN_SWITCH, ACRN_TEXT, number) ||
			   !set_usual_switch(reader, out, record)) {
			break;
		}
		last_tsc = record.tsc;
		cursor = ahead;
	}
	cpu->last_tsc = last_tsc;
	cpu->records += (int64_t)((unread->left - cursor.left) / ACRN_RECORD_SIZE);
	*unread = cursor;
	return out;
}

static size_t decode_batch(struct reader *reader, struct bytes unread)
{
	struct cursor cursor = cursor_over(unread);
	struct event *out = reader->events;
	const struct event *limit = out + BATCH_SIZE - MOST_EVENTS_OF_RECORD;
	/* The last records wait for the next batch, unless the file ends with them. */
	size_t least = unread.size < BYTES_IN_VIEW ? ACRN_RECORD_SIZE : BYTES_IN_VIEW;

	while (cursor.left >= least && out < limit) {
		if (reader->cpu >= 0)
			out = add_usual_records(reader, &cursor, out, limit);
		if (out < limit && cursor.left >= least)
			out = add_any_record(reader, &cursor, out);
	}
	input_skip(reader->input, unread.size - cursor.left);
	return (size_t)(out - reader->events);
}

static void end_file(struct reader *reader, size_t trailing_bytes)
{
	struct bytes name = text_basename(bytes_of(input_name(reader->input)));
	int64_t size = input_offset(reader->input);
	/* Compression can break off between two records. */
	bool is_broken = input_has_broken_compression(reader->input);

	if (is_broken)
		event_queue_add_gap_as(
			&reader->rest, 0, GAP_DAMAGED, 1,
			"the compression of %.*s is cut short or damaged, after %" PRId64
			" bytes of records",
			BYTES(name), size);
	else if (trailing_bytes)
		event_queue_add_gap_as(
			&reader->rest, 0, GAP_DAMAGED, 1,
			"the trace is truncated: %zu %s its last whole record, at byte %" PRId64
			" of %.*s",
			trailing_bytes,
			plural((int64_t)trailing_bytes, "byte follows", "bytes follow"), size,
			BYTES(name));
	else
		reader->gap_counts[GAP_ACRN_EMPTY] += !size;
	reader->is_truncated |= is_broken || trailing_bytes;
	reader->gap_counts[GAP_ACRN_MIXED] += reader->is_mixed;
	reader->is_mixed = false;
	reader->cpu = -1;
	input_destroy(reader->input);
	reader->input = NULL;
}

static void end_trace(struct reader *reader)
{
	struct event end = event_of(EVENT_JOB_END, 0, TRACK_JOB);

	for (int number = 0; number < ACRN_CPU_LIMIT; number++) {
		const struct cpu *cpu = &reader->cpus[number];
		struct event event = cpu_event(number, cpu->last_tsc ?: UNKNOWN, cpu->records);

		if (cpu->records || cpu->has_file)
			event_queue_add(&reader->rest, &event);
		end.time = max64(end.time, cpu->last_tsc);
	}
	for (enum gap_kind kind = 0; kind < GAP_UNKNOWN; kind++)
		event_queue_add_gap(&reader->rest, 0, kind, reader->gap_counts[kind]);
	if (!reader->is_truncated)
		event_queue_add(&reader->rest, &end);
	reader->has_ended = true;
}

static struct error *next_file(struct reader *reader)
{
	if (reader->next_file == reader->files.count) {
		end_trace(reader);
		return NULL;
	}
	const struct acrn_file *file = &reader->files.items[reader->next_file++];

	if (is_known(file->cpu))
		reader->cpus[file->cpu].has_file = true;
	return input_open_regular(file->path, &reader->input);
}

static struct error *read_records(struct reader *reader, struct batch *batch)
{
	struct bytes unread;
	struct error *error = input_peek(reader->input, BYTES_IN_VIEW, &unread);

	if (!error && unread.size < ACRN_RECORD_SIZE)
		end_file(reader, unread.size);
	else if (!error)
		*batch = (struct batch){ reader->events, decode_batch(reader, unread) };
	return error;
}

static struct error *read_batch(struct source *source, struct batch *batch)
{
	struct reader *reader = CONTAINER_OF(source, struct reader, source);
	struct error *error = NULL;

	while (!(*batch = event_queue_take(&reader->rest)).count && !reader->has_ended) {
		error = reader->input ? read_records(reader, batch) : next_file(reader);
		if (error || batch->count)
			break;
	}
	return error;
}

static void destroy(struct source *source)
{
	struct reader *reader = CONTAINER_OF(source, struct reader, source);

	input_destroy(reader->input);
	acrn_file_list_deinit(&reader->files);
	map_deinit(&reader->thread_by_name);
	event_queue_deinit(&reader->rest);
	free(reader);
}

static struct reader *reader_with_no_input(void)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));
	struct event job = event_of(EVENT_JOB_START, 0, TRACK_JOB);
	struct event vms = event_of(EVENT_VMS_START, 0, TRACK_JOB);

	reader->source = (struct source){ "acrn", SOURCE_CLOCK_TSC, read_batch, destroy };
	reader->cpu = -1;
	event_queue_add(&reader->rest, &job);
	event_queue_add(&reader->rest, &vms);
	return reader;
}

struct error *acrn_create(struct input *input, struct source **result)
{
	struct reader *reader = reader_with_no_input();

	reader->input = input;
	*result = &reader->source;
	return NULL;
}

struct source *acrn_create_from_path(const char *path)
{
	struct reader *reader = reader_with_no_input();

	reader->files = acrn_list_folder(path);
	if (!reader->files.count)
		vector_push(&reader->files, (struct acrn_file){ xstrdup(path), UNKNOWN });
	return &reader->source;
}
