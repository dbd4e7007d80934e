#include "capture/files/inputs.h"

#include "base/bytes.h"

void process_inputs_deinit(struct process_inputs *inputs)
{
	free(inputs->newest.path);
	free(inputs->left.path);
	*inputs = (struct process_inputs){ 0 };
}

void inputs_note_read(struct process_inputs *inputs, int64_t modified_ns, struct bytes path)
{
	if (modified_ns <= inputs->newest.modified_ns)
		return;
	free(inputs->newest.path);
	inputs->newest = (struct old_input){ modified_ns,
					     path.size ? xasprintf("%.*s", BYTES(path)) : NULL };
}

void inputs_note_removal(struct process_inputs *inputs, int64_t modified_ns, struct bytes path)
{
	if (!modified_ns || !path.size)
		return;
	inputs->removed_ns = modified_ns;
	inputs->removed_path_hash = text_hash(path);
}

int64_t inputs_note_output(struct process_inputs *inputs, int64_t replaced_ns, struct bytes path)
{
	if (!replaced_ns && inputs->removed_ns && text_hash(path) == inputs->removed_path_hash)
		replaced_ns = inputs->removed_ns;
	if (replaced_ns && (!inputs->replaced_ns || replaced_ns < inputs->replaced_ns))
		inputs->replaced_ns = replaced_ns;
	return replaced_ns;
}

void inputs_note_edge(struct process_inputs *inputs, const struct process_inputs *parent,
		      track_id writer)
{
	if (parent->left_by == writer)
		inputs_note_read(inputs, parent->left.modified_ns,
				 bytes_of(parent->left.path ?: ""));
}

const struct old_input *inputs_finish(struct process_inputs *inputs, struct process_inputs *parent,
				      track_id track)
{
	if (inputs->replaced_ns)
		return inputs->newest.modified_ns > inputs->replaced_ns ? &inputs->newest : NULL;
	if (parent && inputs->newest.modified_ns) {
		free(parent->left.path);
		parent->left = inputs->newest;
		parent->left_by = track;
		inputs->newest = (struct old_input){ 0 };
	}
	return NULL;
}
