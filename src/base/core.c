#include "base/core.h"

#include <stdio.h>

static void *allocated(void *memory)
{
	if (memory)
		return memory;
	fputs("longpole: out of memory\n", stderr);
	abort();
}

void *xcalloc(size_t count, size_t size)
{
	return allocated(calloc(count ? count : 1, size));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return allocated(reallocarray(old, count ? count : 1, size));
}

char *xstrdup(const char *string)
{
	return allocated(strdup(string));
}

char *xvasprintf(const char *format, va_list arguments)
{
	char *text;

	return allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = xvasprintf(format, arguments);

	va_end(arguments);
	return text;
}
