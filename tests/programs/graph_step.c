/*
 * Usage: graph_step KIND OUTPUT SLEEP_MS CPU_MS [INPUT...]
 * A step of a generated graph: it reads its inputs, sleeps, works, and writes its output.
 * A number in the file $HOME/KIND.speed divides both times.
 */
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double speed_of(const char *kind)
{
	char path[PATH_MAX], text[32] = "1";

	snprintf(path, sizeof(path), "%s/%s.speed", getenv("HOME") ?: ".", kind);
	FILE *file = fopen(path, "r");

	if (file && (!fgets(text, sizeof(text), file) || fclose(file)))
		errx(1, "cannot read %s", path);
	return strtod(text, NULL);
}

static void work(double ms)
{
	clock_t end = clock() + (clock_t)(ms * CLOCKS_PER_SEC / 1000);

	while (clock() < end)
		for (volatile int i = 0; i < 20000; i++)
			continue;
}

int main(int argc, char **argv)
{
	if (argc < 5)
		errx(2, "too few arguments");
	for (int i = 5; i < argc; i++) {
		FILE *input = fopen(argv[i], "r");

		if (!input || fgetc(input) == EOF || fclose(input))
			errx(1, "cannot read %s", argv[i]);
	}
	double speed = speed_of(argv[1]);

	usleep((useconds_t)(strtod(argv[3], NULL) * 1000 / speed));
	work(strtod(argv[4], NULL) / speed);
	FILE *output = fopen(argv[2], "w");

	if (!output || fputs("made\n", output) == EOF || fclose(output))
		err(1, "%s", argv[2]);
	return 0;
}
