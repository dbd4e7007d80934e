/* Times the calls on paths, and those that lock or sync a file. */
#include <fcntl.h>
#include <sys/file.h>

#include "probe/calls/calls.h"

/* Reads through stdio or mmap are not seen, so the opening of a file this large is reported. */
#define LARGE_FILE_BYTES (256 << 10)

static void end_on_path(enum call call, int folder, const char *path, long result, int64_t began_ns)
{
	bool was_read = result >= 0 || errno == ENOENT || errno == ENOTDIR || errno == EEXIST ||
			errno == EISDIR || errno == EINTR;

	timing_end(&(struct timed_call){ call, outcome_of(result), OPERAND_PATH, folder,
					 was_read ? path : NULL, .began_ns = began_ns });
}

static void end_open(int folder, const char *path, int flags, int fd, int64_t began_ns)
{
	if (fd < 0) {
		end_on_path(CALL_OPEN, folder, path, fd, began_ns);
		return;
	}
	struct timed_call call = { CALL_OPEN, OUTCOME_DONE,	    OPERAND_OPENED,	     fd,
				   path,      .began_ns = began_ns, .ended_ns = timing_now() };
	bool is_input = !(flags & (O_ACCMODE | O_DIRECTORY | O_PATH));
	int64_t size = is_input && timing_may_check(call.ended_ns) ? describe_file_size(fd) : -1;

	if (size >= LARGE_FILE_BYTES) {
		call.sending = SEND_AT_ONCE;
		call.bytes = size;
	}
	call.writes = (flags & O_ACCMODE) == O_WRONLY && call.ended_ns - began_ns >= LONG_CALL_NS;
	timing_add(&call);
	timing_note_descriptor(fd, true);
}

DEFINE_IMPORT(int, fileno, (void *stream), (stream))
DEFINE_IMPORT(int, dirfd, (void *folder), (folder))

/* Another library's fopen() may give a stream with no descriptor, for which fileno() sets errno. */
static void end_fopen(const char *path, const char *mode, void *stream, int64_t began_ns)
{
	int error = errno;
	int fd = stream ? libc_fileno(stream) : -1;

	errno = error;
	if (!stream)
		end_on_path(CALL_OPEN, AT_FDCWD, path, -1, began_ns);
	else if (fd >= 0)
		end_open(AT_FDCWD, path, mode[0] == 'r' ? O_RDONLY : O_WRONLY, fd, began_ns);
}

static void end_readdir(void *folder, int64_t began_ns)
{
	timing_end(&(struct timed_call){ CALL_READDIR, OUTCOME_DONE, OPERAND_LISTING,
					 folder ? libc_dirfd(folder) : -1, .began_ns = began_ns });
}

/* `fd` is -1 for a call that has none. */
static void end_sync(int fd, int result, int64_t began_ns)
{
	timing_end(&(struct timed_call){ CALL_SYNC, outcome_of(result),
					 fd < 0 ? OPERAND_NONE : OPERAND_DESCRIPTOR, fd,
					 .began_ns = began_ns });
}

/* A try counts only if another has the lock, since its caller will then sleep and try again. */
static void end_lock(enum call call, int fd, bool could_wait, int result, int64_t began_ns)
{
	if (could_wait || (result < 0 && (errno == EAGAIN || errno == EACCES)))
		timing_end(&(struct timed_call){ call, outcome_of(result), OPERAND_DESCRIPTOR, fd,
						 .sending = could_wait ? SEND_ALONE_IF_LONG
								       : SEND_AT_ONCE,
						 .began_ns = began_ns });
}

static bool waits_for_lock(int command)
{
	return command == F_SETLKW || command == F_OFD_SETLKW;
}

static int64_t begin_fcntl(int command)
{
	return waits_for_lock(command) || command == F_SETLK || command == F_OFD_SETLK
		       ? timing_begin()
		       : 0;
}

static void end_fcntl(int fd, int command, const struct flock *lock, int result, int64_t began_ns)
{
	end_lock(CALL_FCNTL, fd, waits_for_lock(command) && (result || lock->l_type != F_UNLCK),
		 result, began_ns);
}

#define OPENS(folder, flags, fd) timing_begin(), end_open(folder, path, flags, fd, began_ns)
#define ON_PATH(call, folder) timing_begin(), end_on_path(call, folder, path, result, began_ns)
#define SYNCS(fd) timing_begin(), end_sync(fd, result, began_ns)
#define CONTROLS begin_fcntl(command), end_fcntl(fd, command, argument, result, began_ns)

/* On these CPUs, the optional argument of open() and fcntl() is passed as a named one is. */
/* clang-format off */
#define TIMED_WITH_OFFSETS(bits) \
	TIMED(int, open##bits, (const char *path, int flags, mode_t mode), (path, flags, mode), \
	      OPENS(AT_FDCWD, flags, result)) \
	TIMED(int, __open##bits##_2, (const char *path, int flags), (path, flags), \
	      OPENS(AT_FDCWD, flags, result)) \
	TIMED(int, openat##bits, (int folder, const char *path, int flags, mode_t mode), \
	      (folder, path, flags, mode), OPENS(folder, flags, result)) \
	TIMED(int, __openat##bits##_2, (int folder, const char *path, int flags), \
	      (folder, path, flags), OPENS(folder, flags, result)) \
	TIMED(void *, fopen##bits, (const char *path, const char *mode), (path, mode), \
	      timing_begin(), end_fopen(path, mode, result, began_ns)) \
	TIMED(void *, readdir##bits, (void *folder), (folder), timing_begin(), \
	      end_readdir(folder, began_ns)) \
	TIMED_SINCE(33, int, stat##bits, (const char *path, void *status), (path, status), \
		    ON_PATH(CALL_STAT, AT_FDCWD)) \
	TIMED_SINCE(33, int, lstat##bits, (const char *path, void *status), (path, status), \
		    ON_PATH(CALL_STAT, AT_FDCWD)) \
	TIMED_SINCE(33, int, fstatat##bits, (int folder, const char *path, void *status, int flags), \
		    (folder, path, status, flags), ON_PATH(CALL_STAT, folder)) \
	TIMED(int, __xstat##bits, (int version, const char *path, void *status), \
	      (version, path, status), ON_PATH(CALL_STAT, AT_FDCWD)) \
	TIMED(int, __lxstat##bits, (int version, const char *path, void *status), \
	      (version, path, status), ON_PATH(CALL_STAT, AT_FDCWD)) \
	TIMED(int, __fxstatat##bits, \
	      (int version, int folder, const char *path, void *status, int flags), \
	      (version, folder, path, status, flags), ON_PATH(CALL_STAT, folder)) \
	TIMED(int, lockf##bits, (int fd, int command, off_t length), (fd, command, length), \
	      timing_begin(), end_lock(CALL_FCNTL, fd, command == F_LOCK, result, began_ns))
TIMED_WITH_OFFSETS()
TIMED_WITH_OFFSETS(64)

TIMED(void *, opendir, (const char *path), (path),
      OPENS(AT_FDCWD, O_DIRECTORY, result ? libc_dirfd(result) : -1))
TIMED_SINCE(28, int, statx,
	    (int folder, const char *path, int flags, unsigned int mask, void *status),
	    (folder, path, flags, mask, status), ON_PATH(CALL_STAT, folder))
TIMED(int, access, (const char *path, int mode), (path, mode), ON_PATH(CALL_STAT, AT_FDCWD))
TIMED(int, faccessat, (int folder, const char *path, int mode, int flags),
      (folder, path, mode, flags), ON_PATH(CALL_STAT, folder))
TIMED(int, unlink, (const char *path), (path), ON_PATH(CALL_UNLINK, AT_FDCWD))
TIMED(int, unlinkat, (int folder, const char *path, int flags), (folder, path, flags),
      ON_PATH(CALL_UNLINK, folder))
TIMED(int, rmdir, (const char *path), (path), ON_PATH(CALL_UNLINK, AT_FDCWD))
TIMED(int, mkdir, (const char *path, mode_t mode), (path, mode), ON_PATH(CALL_MKDIR, AT_FDCWD))
TIMED(int, mkdirat, (int folder, const char *path, mode_t mode), (folder, path, mode),
      ON_PATH(CALL_MKDIR, folder))
/* These are known by the old path, as a failure can come before the new one is read. */
TIMED(int, rename, (const char *path, const char *to), (path, to), ON_PATH(CALL_RENAME, AT_FDCWD))
TIMED(int, renameat, (int folder, const char *path, int to_folder, const char *to),
      (folder, path, to_folder, to), ON_PATH(CALL_RENAME, folder))
TIMED_SINCE(28, int, renameat2,
	    (int folder, const char *path, int to_folder, const char *to, unsigned int flags),
	    (folder, path, to_folder, to, flags), ON_PATH(CALL_RENAME, folder))

TIMED(int, fsync, (int fd), (fd), SYNCS(fd))
TIMED(int, fdatasync, (int fd), (fd), SYNCS(fd))
TIMED(int, syncfs, (int fd), (fd), SYNCS(fd))
TIMED(int, msync, (void *start, size_t size, int flags), (start, size, flags), SYNCS(-1))
TIMED(long, sync, (void), (), timing_begin(), end_sync(-1, 0, began_ns)) /* it has no result */

TIMED(int, flock, (int fd, int operation), (fd, operation), timing_begin(),
      end_lock(CALL_FLOCK, fd, !(operation & (LOCK_NB | LOCK_UN)), result, began_ns))
TIMED(int, fcntl, (int fd, int command, void *argument), (fd, command, argument), CONTROLS)
TIMED_SINCE(28, int, fcntl64, (int fd, int command, void *argument), (fd, command, argument),
	    CONTROLS)
/* clang-format on */

long timed_statx_call(const long *arguments, system_caller *call)
{
	int64_t began_ns = timing_begin();
	long result = call(SYS_statx, arguments);

	if (began_ns)
		end_on_path(CALL_STAT, (int)arguments[0], (const char *)arguments[1], result,
			    began_ns);
	return result;
}
