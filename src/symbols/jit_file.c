#include "symbols/jit_file.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "base/io/safe_path.h"
#include "base/units.h"
#include "symbols/proc.h"

void jit_file_deinit(struct jit_file *file)
{
	if (file->path)
		close_at(&file->folder_fd);
	free(file->path);
	file->path = NULL;
}

/* Where we see the same folder ourselves, as we do unless it has its own mounts; or NULL. */
static char *own_path_of(pid_t pid, int folder_fd)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/root", pid);
	char root[PATH_MAX];
	ssize_t size = readlink(link, root, sizeof(root));
	char *path = xasprintf("%.*s/tmp", (int)max64(size, 0), root);
	struct stat ours, theirs;

	if (!stat(path, &ours) && !fstat(folder_fd, &theirs) && is_same_file(&ours, &theirs))
		return path;
	free(path);
	return NULL;
}

void jit_file_locate(struct jit_file *file, pid_t pid)
{
	AUTO_FREE char *process = xasprintf("/proc/%d", pid);
	AUTO_FREE char *route = xasprintf("/proc/%d/root/tmp", pid);
	pid_t inner = proc_ns_tid(pid, pid);
	struct stat status;
	int fd = inner && !stat(process, &status) ? open(route, O_PATH | O_DIRECTORY | O_CLOEXEC)
						  : -1;

	if (fd < 0)
		return;
	AUTO_FREE char *folder = own_path_of(pid, fd);

	/* An open folder keeps its file system from being unmounted, so a path is better. */
	if (folder)
		close_at(&fd);
	else
		folder = xasprintf("/proc/self/fd/%d", fd);
	jit_file_deinit(file);
	*file = (struct jit_file){ xasprintf("%s/perf-%d.map", folder, inner), fd, status.st_uid };
}

static bool is_trusted(const struct jit_file *file, const struct stat *status)
{
	if (file->path && status->st_uid == file->owner)
		return true;
	/* In a pid namespace a process picks its number, and so could pick one of root's maps. */
	if (file->path && !geteuid() && !(status->st_mode & S_IROTH))
		return false;
	return !status->st_uid || status->st_uid == geteuid();
}

int jit_file_open(const struct jit_file *file, pid_t pid, int64_t start_unix_ns)
{
	AUTO_FREE char *usual = xasprintf("/tmp/perf-%d.map", pid);
	int fd = file_open_regular(file->path ?: usual, O_NOFOLLOW);
	struct stat status;

	/* An older one was left by an earlier process with the same pid. */
	if (fd >= 0 && (fstat(fd, &status) || !is_trusted(file, &status) ||
			timespec_ns(status.st_mtim) < start_unix_ns - SECOND))
		close_at(&fd);
	return fd;
}
