#include "remote/install.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/io/file.h"
#include "capture/launch/environment.h"
#include "capture/machine/cache.h"
#include "capture/sources/probe/preload.h"
#include "remote/seal.h"
#include "remote/visibility.h"

#define OWN_FILE "/proc/self/exe"
#define PROBE_FILE WIRE_PROBE_NAME ".so"
#define TRIAL_SECONDS 10

extern const char probe_image[], probe_image_end[];
__asm__(".pushsection .rodata\n"
	".globl probe_image, probe_image_end\n"
	"probe_image: .incbin \"" PROBE_IMAGE_PATH "\"\n"
	"probe_image_end:\n"
	".popsection");

/* NULL if LD_PRELOAD could not hold it. */
static char *probe_location(void)
{
	char own[PATH_MAX] = "";
	char *slash = readlink(OWN_FILE, own, sizeof(own) - 1) > 0 ? strrchr(own, '/') : NULL;

	if (!slash)
		return NULL;
	*slash = '\0';
	return path_suits_preload(own) ? xasprintf("%s/" PROBE_FILE, own) : NULL;
}

char *installed_probe(void)
{
	char *path = probe_location();

	if (path && !access(path, R_OK))
		return path;
	free(path);
	return NULL;
}

static __attribute__((noreturn)) void run_trial(char *const *argv, char *const *envp, int output)
{
	dup2(output, STDOUT_FILENO);
	dup2(output, STDERR_FILENO);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	alarm(TRIAL_SECONDS);
	execve(argv[0], argv, envp);
	_exit(EXIT_FAILURE);
}

/* A loader that cannot use a preload complains, and may then go on. */
static bool runs_silently(char *const *argv, char *const *envp)
{
	int ends[2], status = -1;

	if (pipe2(ends, O_CLOEXEC))
		return false;
	pid_t child = fork();

	if (!child)
		run_trial(argv, envp, ends[1]);
	close(ends[1]);
	bool is_silent = !read(ends[0], &(char){ 0 }, 1);

	close(ends[0]);
	if (child > 0)
		waitpid(child, &status, 0);
	return is_silent && !status;
}

/* Each program that would get the probe must run with it, and there must be one. */
static bool loads_cleanly(char *path)
{
	static char *const trials[][4] = { { "/bin/sh", "-c", "(:)" },
					   { "/bin/cat", "/dev/null" } };
	const struct preload preload = { path, visibility_with(path) };
	int clean_count = 0;

	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; i < ARRAY_SIZE(trials); i++) {
		AUTO(environment_deinit)
		struct environment environment = { .hides_variables = true };

		if (preload_prepare(&preload, trials[i][0], WIRE_NO_RING, &environment) !=
		    WIRE_VISIBLE)
			continue;
		if (!runs_silently(trials[i], environment_entries(&environment)))
			return false;
		clean_count++;
	}
	return clean_count;
}

static bool write_probe(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
	struct bytes image = { probe_image, (size_t)(probe_image_end - probe_image) };

	if (fd < 0)
		return false;
	bool is_written = file_write_all(fd, image);

	return !close(fd) && is_written;
}

/* It gets its name only once it has been tried, since a command may be running already. */
static struct error *install_probe(const char *path)
{
	AUTO_FREE char *candidate = xasprintf("%s.%d", path, getpid());
	bool has_failed =
		!write_probe(candidate) || (loads_cleanly(candidate) && rename(candidate, path));
	struct error *error = has_failed ? error_from_errno(errno, "cannot write the probe") : NULL;

	unlink(candidate);
	return error;
}

struct error *install(void)
{
	AUTO(buffer_deinit) struct buffer own = { 0 };
	AUTO_FREE char *path = probe_location();

	signal(SIGXFSZ, SIG_IGN);
	if (!file_read_at(AT_FDCWD, OWN_FILE, &own))
		return error_from_errno(errno, "cannot read its own file");
	if (!seal_is_intact(buffer_bytes(&own)))
		return error_create(ERROR_FORMAT, "its file does not match its checksum");
	return path ? install_probe(path) : NULL;
}
