#include "analysis/label/parts.h"

#include <ctype.h>

#include "base/bytes.h"

void part_append(struct buffer *text, struct bytes part)
{
	bool needs_space = text->size;

	if (part.size > LONGEST_PART)
		for (part.size = LONGEST_PART; part.size && (part.data[part.size] & 0xc0) == 0x80;)
			part.size--;
	for (size_t i = 0; i < part.size; i++) {
		if (isspace((unsigned char)part.data[i])) {
			needs_space = text->size;
			continue;
		}
		if (needs_space)
			buffer_append_byte(text, ' ');
		buffer_append_byte(text, part.data[i]);
		needs_space = false;
	}
}

static void mention(struct label *label, size_t at, bool is_directory, struct bytes folder)
{
	size_t start = label->folders.size;

	if (!text_starts_with(folder, "/"))
		buffer_append(&label->folders, label->directory.data, label->directory.size);
	buffer_append(&label->folders, folder.data, folder.size);
	vector_push(&label->mentions, (struct mention){ (uint32_t)at, is_directory, (uint32_t)start,
							(uint32_t)label->folders.size });
}

void part_append_file(struct label *label, struct bytes name, struct bytes path)
{
	size_t at = label->text.size + (label->text.size > 0);

	part_append(&label->text, name);
	if (label->text.size > at && !text_is_one_of(name, ". .."))
		mention(label, at, false,
			(struct bytes){ path.data,
					(size_t)(text_basename(path).data - path.data) });
}

void part_mention_directory(struct label *label)
{
	mention(label, label->text.size, true, bytes_of(""));
}

void part_take_back(struct label *label, size_t size)
{
	label->text.size = size;
	while (label->mentions.count) {
		const struct mention *last = &label->mentions.items[label->mentions.count - 1];

		if (last->at + !last->is_directory <= size)
			break;
		label->folders.size = last->folder_start;
		label->mentions.count--;
	}
}
