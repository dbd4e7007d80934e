#include "counters/kernel_files.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

static PRINTF_LIKE(1, 0) int open_formatted(const char *format, va_list arguments)
{
	char path[PATH_MAX];

	return vsnprintf(path, sizeof(path), format, arguments) < PATH_MAX
		       ? open(path, O_RDONLY | O_CLOEXEC)
		       : -1;
}

struct bytes kernel_file_read(struct kernel_file *file, const char *path_format, ...)
{
	va_list arguments;

	va_start(arguments, path_format);
	AUTO_CLOSE int fd = open_formatted(path_format, arguments);

	va_end(arguments);
	ssize_t size = fd < 0 ? -1 : read(fd, file->text, sizeof(file->text) - 1);

	if (size < 0)
		return (struct bytes){ 0 };
	size -= size && file->text[size - 1] == '\n';
	file->text[size] = '\0';
	return (struct bytes){ file->text, (size_t)size };
}

int64_t kernel_file_value(const char *key, const char *path_format, ...)
{
	size_t key_size = strlen(key);
	int64_t value = UNKNOWN;
	va_list arguments;
	char line[256];

	va_start(arguments, path_format);
	int fd = open_formatted(path_format, arguments);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	va_end(arguments);
	if (!file) {
		close_at(&fd);
		return UNKNOWN;
	}
	/* A longer line comes in pieces, but those in these files hold only numbers. */
	while (!is_known(value) && fgets(line, sizeof(line), file)) {
		if (strncmp(line, key, key_size) != 0)
			continue;
		const char *digits = line + key_size + strspn(line + key_size, " \t:");

		value = text_to_number((struct bytes){ digits, strspn(digits, "0123456789") });
	}
	fclose(file);
	return value;
}

bool take_range(struct bytes *list, int64_t *first, int64_t *last)
{
	struct bytes range = text_take_until(list, ',');

	*first = text_to_number(text_take_until(&range, '-'));
	*last = range.size ? text_to_number(range) : *first;
	return is_known(*first) && *last >= *first;
}
