#include "capture/files/inputs.h"

#include "base/bytes.h"

#define MOST_ANCESTORS 4

void process_inputs_deinit(struct process_inputs *inputs)
{
	free(inputs->newest.path);
	*inputs = (struct process_inputs){ 0 };
}

void input_history_deinit(struct input_history *history)
{
	for (size_t i = 0; i < KEPT_INPUTS; i++)
		free(history->left[i].newest.path);
}

void inputs_note_read(struct process_inputs *inputs, int64_t modified_ns, uint64_t identity,
		      struct bytes path)
{
	if (modified_ns <= inputs->newest.modified_ns)
		return;
	free(inputs->newest.path);
	inputs->newest = (struct old_input){ modified_ns, identity,
					     path.size ? xasprintf("%.*s", BYTES(path)) : NULL };
}

static void pass_on(struct process_inputs *to, const struct old_input *input)
{
	inputs_note_read(to, input->modified_ns, input->identity, bytes_of(input->path ?: ""));
}

void inputs_note_output(struct process_inputs *inputs, int64_t replaced_ns)
{
	if (!replaced_ns)
		return;
	if (!inputs->replaced_ns || replaced_ns < inputs->replaced_ns)
		inputs->replaced_ns = replaced_ns;
	/* Its own output of last time, such as a cache, may be newer than its others. */
	if (replaced_ns == inputs->newest.modified_ns) {
		free(inputs->newest.path);
		inputs->newest = (struct old_input){ 0 };
	}
}

const struct old_input *inputs_changed(const struct process_inputs *inputs)
{
	return inputs->replaced_ns && inputs->newest.modified_ns > inputs->replaced_ns
		       ? &inputs->newest
		       : NULL;
}

void inputs_merge(struct process_inputs *shell, const struct process_inputs *command)
{
	pass_on(shell, &command->newest);
	inputs_note_output(shell, command->replaced_ns);
	if (!command->replaced_ns && command->fresh_file)
		shell->fresh_file = command->fresh_file;
}

static uint64_t removal_key(track_id parent, struct bytes path)
{
	return text_hash(path) + parent;
}

void history_note_removal(struct input_history *history, track_id parent, struct bytes path,
			  int64_t modified_ns)
{
	uint64_t key = removal_key(parent, path);

	if (modified_ns && path.size)
		history->removed[key % KEPT_INPUTS] = (struct removed_output){ key, modified_ns };
}

int64_t history_removed_ns(const struct input_history *history, track_id parent, struct bytes path)
{
	uint64_t key = removal_key(parent, path);
	const struct removed_output *removed = &history->removed[key % KEPT_INPUTS];

	return removed->key == key ? removed->modified_ns : 0;
}

void history_note_exit(struct input_history *history, track_id track, track_id parent,
		       struct process_inputs *inputs)
{
	struct left_input *left = &history->left[track % KEPT_INPUTS];

	/* Each source reports the exit. */
	if (left->track == track)
		return;
	free(left->newest.path);
	*left = (struct left_input){ track, parent };
	/* One that replaced an output has answered for its input itself. */
	if (!inputs->replaced_ns) {
		left->newest = inputs->newest;
		inputs->newest = (struct old_input){ 0 };
	}
}

static const struct left_input *left_by(const struct input_history *history, track_id track)
{
	const struct left_input *left = &history->left[track % KEPT_INPUTS];

	return left->track == track ? left : NULL;
}

void history_pass_on_read(const struct input_history *history, track_id writer, track_id parent,
			  struct process_inputs *reader)
{
	const struct left_input *left = left_by(history, writer);

	if (left && left->parent == parent)
		pass_on(reader, &left->newest);
}

void history_pass_on_move(const struct input_history *history, track_id writer,
			  struct process_inputs *mover)
{
	const struct left_input *left = left_by(history, writer);

	for (int i = 0; left && i < MOST_ANCESTORS; i++, left = left_by(history, left->parent))
		pass_on(mover, &left->newest);
}
