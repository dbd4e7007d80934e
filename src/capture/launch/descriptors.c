#include "capture/launch/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/core.h"

void descriptors_fill_standard(void)
{
	for (int fd = 0; fd <= 2; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDONLY | O_CLOEXEC);
}

/* Calls `visit` for each until it returns true, and tells whether it did. */
static bool visit_inherited(bool (*visit)(int fd))
{
	DIR *directory = opendir("/proc/self/fd");
	bool is_found = false;

	for (int next = 0; !is_found;) {
		const struct dirent *entry = directory ? readdir(directory) : NULL;

		if (directory ? !entry : next == FD_SETSIZE)
			break;
		int fd = entry ? (int)strtol(entry->d_name, NULL, 10) : next++;

		is_found = fcntl(fd, F_GETFD) == 0 && visit(fd);
	}
	if (directory)
		closedir(directory);
	return is_found;
}

static bool drop(int fd)
{
	if (fd > STDERR_FILENO)
		close(fd);
	return false;
}

/* It is closed first, since there may be no room for one more. */
void descriptors_drop_standard(int fd)
{
	close(fd);
	open("/dev/null", O_RDWR | O_CLOEXEC);
}

void descriptors_drop_inherited(void)
{
	visit_inherited(drop);
	descriptors_drop_standard(STDIN_FILENO);
	descriptors_drop_standard(STDOUT_FILENO);
}

/* This question, unlike F_GETLK, does not pass over our own locks. */
static bool is_locked(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };
	struct stat status;

	return !fstat(fd, &status) && S_ISREG(status.st_mode) && !fcntl(fd, F_OFD_GETLK, &lock) &&
	       lock.l_type != F_UNLCK;
}

/* Docker refuses unshare(), and Linux has the other way from 5.9. */
static bool take_copy_of_table(void)
{
	return !close_range(~0U, ~0U, CLOSE_RANGE_UNSHARE) || !unshare(CLONE_FILES);
}

/*
 * These locks belong to a table of descriptors, which exec keeps and fork copies. So the child
 * shares ours, and it is we who then take a copy.
 */
pid_t descriptors_fork(void)
{
	if (!visit_inherited(is_locked) || !take_copy_of_table())
		return fork();
	atomic_bool *is_alone = mmap(NULL, sizeof(*is_alone), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t parent = getpid();

	if (is_alone == MAP_FAILED)
		return -1;
	pid_t child = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);

	if (child > 0) {
		take_copy_of_table();
		*is_alone = true;
	}
	while (!child && !*is_alone && getppid() == parent)
		usleep(100);
	munmap(is_alone, sizeof(*is_alone));
	return child;
}
