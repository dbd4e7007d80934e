#include "runtimes/runtime.h"

#include <stdio.h>

#include "base/bytes.h"

const struct runtime *runtime_of_program(struct bytes path,
					 bool (*match)(struct bytes name, const char *program))
{
	for (const struct runtime *const *runtime = runtimes; *runtime; runtime++) {
		for (struct bytes words = bytes_of((*runtime)->programs); words.size;) {
			struct bytes word = text_take_until(&words, ' ');
			char program[32];

			snprintf(program, sizeof(program), "%.*s", BYTES(word));
			if (match(text_basename(path), program))
				return *runtime;
		}
	}
	return NULL;
}

const struct code_table_format *runtime_code_table_in(const struct elf_file *file)
{
	for (const struct runtime *const *runtime = runtimes; *runtime; runtime++)
		if ((*runtime)->code_table && (*runtime)->code_table->is_in(file))
			return (*runtime)->code_table;
	return NULL;
}

static bool starts_with_any(struct bytes name, const char *prefixes)
{
	for (struct bytes rest = bytes_of(prefixes ?: ""); rest.size;) {
		struct bytes prefix = text_take_until(&rest, '|');

		if (name.size >= prefix.size && !memcmp(name.data, prefix.data, prefix.size))
			return true;
	}
	return false;
}

const struct runtime_service *runtime_service_of_thread(const struct runtime *runtime,
							struct bytes name)
{
	for (const struct runtime_service *each = runtime->services; each && each->name; each++)
		if (starts_with_any(name, each->threads))
			return each;
	return NULL;
}

const struct runtime_service *runtime_service_of_function(const struct runtime *runtime,
							  struct bytes name)
{
	for (const struct runtime_service *each = runtime->services; each && each->name; each++)
		if (starts_with_any(name, each->functions))
			return each;
	return NULL;
}

bool runtime_is_telling_builtin(const struct runtime *runtime, struct bytes name)
{
	return starts_with_any(name, runtime->telling_builtins);
}

/* The function and the file follow it. */
struct frame_header {
	uint32_t line, function_size, file_size;
};

void runtime_frame_append(struct buffer *frames, struct runtime_frame frame)
{
	struct frame_header header = { frame.line, (uint32_t)frame.function.size,
				       (uint32_t)frame.file.size };

	buffer_append(frames, &header, sizeof(header));
	buffer_append(frames, frame.function.data, frame.function.size);
	buffer_append(frames, frame.file.data, frame.file.size);
}

bool runtime_frame_take(struct bytes *frames, struct runtime_frame *frame)
{
	struct frame_header header;

	if (!frames->size)
		return false;
	memcpy(&header, frames->data, sizeof(header));
	frame->line = header.line;
	frame->function = (struct bytes){ frames->data + sizeof(header), header.function_size };
	frame->file =
		(struct bytes){ frame->function.data + header.function_size, header.file_size };
	*frames = text_after(*frames, sizeof(header) + header.function_size + header.file_size);
	return true;
}

void runtime_losses_flush(struct runtime_losses *losses, const struct runtime *runtime,
			  int64_t time, struct event_queue *out)
{
	const struct frame_kind_info *kind = &frame_kinds[runtime->frame_kind];
	const char *version = losses->last_unknown.text;

	event_queue_add_gap_as(out, time, kind->version_gap, losses->unknown_versions, "%s%s%s",
			       gap_kinds[kind->version_gap].message, *version ? ", such as " : "",
			       version);
	event_queue_add_gap(out, time, kind->denied_gap, losses->denied);
	event_queue_add_gap(out, time, kind->missed_gap, losses->missed);
	losses->unknown_versions = losses->denied = losses->missed = 0;
}
