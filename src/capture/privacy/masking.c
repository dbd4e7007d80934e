#include "capture/privacy/masking.h"

#include "base/bytes.h"
#include "capture/sources/proc/procfs.h"

void masking_learn_environment(struct masker *masker, pid_t pid)
{
	AUTO(buffer_deinit) struct buffer variables = { 0 };

	if (procfs_read(pid, 0, "environ", &variables))
		masker_learn_variables(masker, buffer_bytes(&variables));
}

/* False for a string that the job did not choose while it ran, such as a function's name. */
static bool find_kind(const struct event *event, int index, struct bytes item, enum text_kind *kind)
{
	*kind = TEXT_PROSE;
	switch (event->kind) {
	case EVENT_EXEC:
	case EVENT_THREAD_USAGE:
	case EVENT_SCHED:
	case EVENT_PEER:
		*kind = TEXT_THREAD_NAME;
		return true;
	case EVENT_CWD:
	case EVENT_OBJECT:
	case EVENT_FILE:
	case EVENT_CPU_QUOTA:
	case EVENT_MEMORY_LIMIT:
		return true;
	case EVENT_MODULE:
		if (!text_contains(text_basename(item), ".so"))
			*kind = TEXT_PROGRAM;
		return index == 0;
	case EVENT_FRAME:
		if (event->frame.kind == FRAME_THREAD)
			*kind = TEXT_THREAD_NAME;
		return index == 1 || event->frame.kind == FRAME_THREAD ||
		       event->frame.kind == FRAME_JIT || event->frame.kind == FRAME_NODE ||
		       event->frame.kind == FRAME_JVM;
	case EVENT_GAP:
		return index == 1;
	default:
		return false;
	}
}

void masking_apply(struct masker *masker, struct event *event, struct buffer *storage)
{
	struct bytes rest = event->text, item;
	enum text_kind kind;

	storage->size = 0;
	for (int index = 0; text_take_item(&rest, &item); index++) {
		struct bytes with_nul = { item.data, (size_t)(rest.data - item.data) };

		if (find_kind(event, index, item, &kind))
			mask_text(masker, kind, with_nul, storage);
		else
			buffer_append(storage, with_nul.data, with_nul.size);
	}
	event->text = buffer_bytes(storage);
}
