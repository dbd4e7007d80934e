#include "store/remote.h"

#include <zstd.h>

#include "base/bytes.h"
#include "model/gap.h"
#include "store/format.h"

enum allowance {
	DROPPED,
	NUMBERS, /* without its text */
	WHOLE,
};

/* Spans, files, counts and the state of the machine would all be taken for this machine's. */
static const enum allowance allowances[EVENT_KIND_END + 1] = {
	[EVENT_JOB_START] = NUMBERS,  [EVENT_JOB_END] = NUMBERS,
	[EVENT_GAP] = WHOLE,	      [EVENT_PROCESS_START] = NUMBERS,
	[EVENT_EXEC] = WHOLE,	      [EVENT_NO_EXEC] = NUMBERS,
	[EVENT_ARGV] = WHOLE,	      [EVENT_CWD] = WHOLE,
	[EVENT_PIPE] = NUMBERS,	      [EVENT_USAGE] = NUMBERS,
	[EVENT_SILENCED] = NUMBERS,   [EVENT_EXIT] = NUMBERS,
	[EVENT_GONE] = NUMBERS,	      [EVENT_THREAD_START] = NUMBERS,
	[EVENT_THREAD_END] = NUMBERS, [EVENT_SCHED] = WHOLE,
	[EVENT_WAIT] = NUMBERS,	      [EVENT_SEEN_WAITING] = NUMBERS,
	[EVENT_FORK] = NUMBERS,	      [EVENT_REAP] = NUMBERS,
	[EVENT_KILL] = NUMBERS,	      [EVENT_SAMPLED] = WHOLE,
	[EVENT_MODULE] = WHOLE,	      [EVENT_FRAME] = WHOLE,
	[EVENT_STACK] = NUMBERS,      [EVENT_SAMPLE] = NUMBERS,
	[EVENT_WAIT_STACK] = NUMBERS, [EVENT_OBJECT] = WHOLE,
	[EVENT_PEER] = WHOLE,	      [EVENT_CALLS] = NUMBERS,
	[EVENT_THREAD_USAGE] = WHOLE, [EVENT_RESOURCES] = NUMBERS,
	[EVENT_IO] = NUMBERS,
};

/* The first `count` strings of a list. */
static struct bytes first_items(struct bytes list, int count)
{
	struct bytes rest = list, item;

	while (count-- && text_take_item(&rest, &item))
		continue;
	return (struct bytes){ list.data, list.size - rest.size };
}

static void restrict_event(struct event *event)
{
	if (allowances[event->kind] == NUMBERS)
		event->text.size = 0;
	else if (event->kind != EVENT_ARGV) /* a gap loses its message, and a module its build id */
		event->text = first_items(event->text, event->kind == EVENT_FRAME ? 2 : 1);
	if (event->kind == EVENT_JOB_START)
		event->job_start.unix_ns = UNKNOWN;
	if (event->kind == EVENT_FRAME)
		event->frame.address = event->frame.is_offset = event->frame.pc = UNKNOWN;
	/* The others tell of the host's memory and cores. */
	if (event->kind == EVENT_RESOURCES)
		for (int i = 1; i < EVENT_MAX_VALUES; i++)
			event->values[i] = UNKNOWN;
}

bool remote_check_event(struct remote_check *check, struct event *event)
{
	restrict_event(event);
	bool is_allowed = allowances[event->kind] != DROPPED;

	check->events++;
	check->tracks += event->kind == EVENT_PROCESS_START || event->kind == EVENT_THREAD_START;
	/* Of a longer argv, only the program is kept. To cut it could leave a part of a secret. */
	if (event->text.size > REMOTE_LONGEST_TEXT)
		event->text = first_items(event->text, 1);
	if (event->text.size > REMOTE_LONGEST_TEXT)
		event->text.size = 0;
	check->text_bytes += is_allowed ? (int64_t)event->text.size : 0;
	if (check->events > REMOTE_MOST_EVENTS || check->tracks > REMOTE_MOST_TRACKS ||
	    check->text_bytes > REMOTE_MOST_TEXT)
		check->problem = check->problem ?: REMOTE_TOO_LARGE;
	if (event->kind == EVENT_GAP)
		is_allowed = gap_kind_of(event) != GAP_UNKNOWN;
	return is_allowed && !check->problem;
}

struct unpacking {
	struct cursor file;
	struct remote_check check;
	int64_t plain_bytes;
	int64_t time;
	struct buffer plain;
};

/* Leaves the next chunk's records in `plain`, or returns why it cannot. */
static const char *unpack_chunk(struct unpacking *state, uint32_t sequence)
{
	struct chunk_header header;

	if (!chunk_header_decode(cursor_bytes(&state->file, CHUNK_HEADER_SIZE), &header) ||
	    header.sequence != sequence || header.first_time < state->time)
		return REMOTE_MALFORMED;
	if ((state->plain_bytes += header.plain_size) > REMOTE_MOST_PLAIN)
		return REMOTE_TOO_LARGE;
	struct bytes packed = cursor_bytes(&state->file, header.packed_size);

	state->plain.size = 0;
	if (ZSTD_decompress(buffer_reserve(&state->plain, header.plain_size), header.plain_size,
			    packed.data, packed.size) != header.plain_size)
		return REMOTE_MALFORMED;
	state->plain.size = header.plain_size;
	state->time = header.first_time;
	return NULL;
}

const char *remote_unpack(struct bytes recording, remote_handler *handler, void *context)
{
	struct unpacking state = { cursor_over(recording) };
	struct bytes magic = cursor_bytes(&state.file, FILE_MAGIC_SIZE);
	const char **problem = &state.check.problem;
	bool has_ended = false;

	if (recording.size > REMOTE_MOST_PACKED)
		return REMOTE_TOO_LARGE;
	if (!text_same(magic, (struct bytes){ FILE_MAGIC, FILE_MAGIC_SIZE }) ||
	    cursor_le(&state.file, 4) != FORMAT_VERSION)
		return REMOTE_MALFORMED;
	for (uint32_t sequence = 0; state.file.left && !*problem; sequence++) {
		*problem = unpack_chunk(&state, sequence);
		for (struct cursor records = cursor_over(buffer_bytes(&state.plain));
		     records.left && !*problem;) {
			struct event event;

			if (!record_decode(&records, state.time, &event)) {
				*problem = REMOTE_MALFORMED;
				break;
			}
			state.time = event.time;
			has_ended |= event.kind == EVENT_JOB_END;
			if (remote_check_event(&state.check, &event))
				handler(context, &event);
		}
	}
	buffer_deinit(&state.plain);
	return *problem ?: has_ended ? NULL : REMOTE_MALFORMED;
}
