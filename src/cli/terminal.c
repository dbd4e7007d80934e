#include "cli/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

int terminal_columns(int fd)
{
	struct winsize size;

	return ioctl(fd, TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

struct printer printer_for(FILE *out)
{
	const char *no_colour = getenv("NO_COLOR") ?: "";
	const char *terminal = getenv("TERM") ?: "";

	if (!isatty(fileno(out)))
		return (struct printer){ out };
	return (struct printer){
		.out = out,
		.has_colour = !*no_colour && strcmp(terminal, "dumb") != 0,
		.terminal_width = terminal_columns(fileno(out)),
	};
}
