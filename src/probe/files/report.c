/* Sends the uses of files, and keeps them few. Threads race here, which costs at most a repeat. */
#include "probe/files/files.h"

#define SECOND_NS (1000 * MILLISECOND)
#define RECENT_USES 64

static struct {
	uint64_t recent[RECENT_USES]; /* hashes, each at its remainder */
	int64_t newest_input_ns;
	uint16_t fileless_uses;
	bool has_given_up;
	bool is_touched;
} process;

/* Most children of a fork can leave the page shared. */
void files_forget(void)
{
	if (process.is_touched)
		process = (__typeof__(process)){ 0 };
	opens_forget();
}

/* False if the message was lost. */
static bool report_once(enum file_use use, int flags)
{
	uint16_t bit = (uint16_t)(1U << (flags ? USE_END : use));
	struct wire_message message;

	if (process.fileless_uses & bit)
		return true;
	process.fileless_uses |= bit;
	process.is_touched = true;
	message_init(&message, use == USE_UNSEEN ? WIRE_FILES_UNSEEN : WIRE_FILE);
	message.file.use = (uint16_t)use;
	message.file.flags = (uint16_t)flags;
	return message_send(&message, NULL, NULL);
}

void files_report(enum file_use use, int flags)
{
	if (!report_once(use, flags))
		report_once(USE_UNSEEN, 0);
}

static void give_up(void)
{
	process.has_given_up = true;
	files_report(USE_UNSEEN, 0);
}

/* A connection for each use would cost the job too much. */
bool files_are_followed(void)
{
	if (!process.has_given_up && !channel_has_only_rings())
		give_up();
	return !process.has_given_up && channel_changes_since() != WIRE_NO_FILES;
}

bool may_have_changed(const struct file_status *status)
{
	return status->changed_ns >= channel_changes_since() * SECOND_NS;
}

bool is_first_use(enum file_use use, const struct file_status *status)
{
	const struct wire_file *file = &status->file;
	uint64_t hash =
		wire_mix(wire_mix(wire_mix(use, file->device), file->inode), file->birth_ns);

	if (status->type != S_IFDIR || use == USE_LIST)
		hash = wire_mix(wire_mix(hash, status->changed_ns), file->size_bytes);
	if (process.recent[hash % RECENT_USES] == hash)
		return false;
	process.recent[hash % RECENT_USES] = hash;
	process.is_touched = true;
	return true;
}

bool is_newest_input(const struct file_status *status)
{
	if (status->file.modified_ns <= process.newest_input_ns ||
	    status->file.modified_ns > status->changed_ns)
		return false;
	process.newest_input_ns = status->file.modified_ns;
	process.is_touched = true;
	return true;
}

__attribute__((noinline)) void report_use(enum file_use use, const struct file_status *status,
					  struct place place, int64_t time_ns)
{
	struct wire_message message;
	char path[LONGEST_NAME];

	/* The clock of a file server may be behind ours. */
	if (use == USE_REPLACE || status->file.flags & WIRE_FILE_IS_NEW)
		channel_note_change(status->changed_ns / SECOND_NS);
	if (status->type == S_IFLNK && (use == USE_REPLACE || use == USE_MOVE))
		channel_note_link();
	message_init(&message, WIRE_FILE);
	message.file = status->file;
	message.file.use = (uint16_t)use;
	message.time_ns = time_ns ?: message.time_ns;
	size_t size = place.folder == -1 || !status->file.link_count
			      ? 0
			      : describe_absolute_path(place.folder, place.path ?: "", path);

	if (!timing_may_send_file(message.time_ns) || !message_send_bytes(&message, path, size))
		give_up();
}
