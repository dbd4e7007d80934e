/* Times the calls on paths, and those that lock or sync a file. files/ is told what they did. */
#include <fcntl.h>
#include <sys/file.h>

#include "probe/files/files.h"

/* Reads through stdio or mmap are not seen, so the opening of a file this large is reported. */
#define LARGE_FILE_BYTES (256 << 10)

#define AT(folder, path) ((struct place){ folder, path })
#define HERE AT(AT_FDCWD, path)

static void end_on_path(enum call call, int folder, const char *path, long result, int64_t began_ns)
{
	bool was_read = result >= 0 || errno == ENOENT || errno == ENOTDIR || errno == EEXIST ||
			errno == EISDIR || errno == EINTR;

	timing_end(&(struct timed_call){ call, outcome_of(result), OPERAND_PATH, folder,
					 was_read ? path : NULL, .began_ns = began_ns });
}

static void time_open(struct place place, int flags, int fd, int64_t size, int64_t began_ns,
		      int64_t ended_ns)
{
	struct timed_call call = { CALL_OPEN,  OUTCOME_DONE,	     OPERAND_OPENED,	  fd,
				   place.path, .began_ns = began_ns, .ended_ns = ended_ns };

	if (!(flags & O_ACCMODE) && size >= LARGE_FILE_BYTES) {
		call.sending = SEND_AT_ONCE;
		call.bytes = size;
	}
	call.writes = (flags & O_ACCMODE) == O_WRONLY && ended_ns - began_ns >= LONG_CALL_NS;
	timing_add(&call);
	timing_note_descriptor(fd, true);
}

static void end_open(struct place place, int flags, int fd, int64_t old_ns, int64_t began_ns)
{
	if (fd < 0) {
		end_on_path(CALL_OPEN, place.folder, place.path, fd, began_ns);
		return;
	}
	int64_t ended_ns = timing_now();

	time_open(place, flags, fd, files_note_open(place, flags, fd, old_ns), began_ns, ended_ns);
}

DEFINE_IMPORT(int, fileno, (void *stream), (stream))
DEFINE_IMPORT(size_t, __fpending, (void *stream), (stream))
DEFINE_IMPORT(int, dirfd, (void *folder), (folder))

/* Another library's fopen() may give a stream with no descriptor, for which fileno() sets errno. */
static int descriptor_of(void *stream)
{
	int error = errno;
	int fd = stream ? libc_fileno(stream) : -1;

	errno = error;
	return fd;
}

static int flags_of(const char *mode)
{
	int flags = *mode == 'r' ? 0 : O_CREAT | (*mode == 'w' ? O_TRUNC : O_APPEND);
	int access = *mode == 'r' ? O_RDONLY : O_WRONLY;

	for (; *mode && *mode != ','; mode++) {
		access = *mode == '+' ? O_RDWR : access;
		flags |= *mode == 'x' && flags ? O_EXCL : 0;
	}
	return flags | access;
}

/* With no path, freopen() opens its own file again. */
static void end_fopen(const char *path, int flags, void *stream, int64_t old_ns, int64_t began_ns)
{
	int fd = descriptor_of(stream);

	if (!stream || fd >= 0)
		end_open((struct place){ path ? AT_FDCWD : fd, path }, flags, fd, path ? old_ns : 0,
			 began_ns);
}

/* What is still in the stream's buffer has not changed the file yet. */
static int64_t begin_fclose(void *stream)
{
	int fd = timing_is_on() && files_may_be_watched() ? descriptor_of(stream) : -1;

	if (fd >= 0)
		files_before_close(fd, libc___fpending(stream));
	return 0;
}

static void end_opendir(const char *path, void *folder, int64_t began_ns)
{
	int fd = folder ? libc_dirfd(folder) : -1;

	end_open(HERE, O_DIRECTORY, fd, -1, began_ns);
	if (folder)
		files_note_listing((struct place){ fd });
}

/* With no path, it is of a descriptor, whose opening was reported. */
static void end_stat(struct place place, const struct stat *stat, int result, int64_t began_ns)
{
	struct file_status status;

	end_on_path(CALL_STAT, place.folder, place.path, result, began_ns);
	if (result || !place.path || !place.path[0])
		return;
	status_from_stat(stat, &status);
	files_note_look_up(&status);
}

static void end_statx(struct place place, const struct statx *statx, long result, int64_t began_ns)
{
	struct file_status status;

	end_on_path(CALL_STAT, place.folder, place.path, result, began_ns);
	if (result || !place.path || !place.path[0])
		return;
	status_from_statx(statx, &status);
	status.is_virtual = false; /* the caller may not have asked for what tells */
	files_note_look_up(&status);
}

static void end_access(struct place place, int result, int64_t began_ns)
{
	end_on_path(CALL_STAT, place.folder, place.path, result, began_ns);
	if (!result && timing_may_check(began_ns))
		files_note_access(place);
	if (!result || errno == ENOENT)
		snapshots_note_look_up(place.path, !result);
}

static void look_before(struct place place, struct file_status *old)
{
	old->type = 0;
	if (place.path && files_are_followed())
		status_at(place, AT_SYMLINK_NOFOLLOW, old);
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
	if (result >= 0 || errno == EAGAIN || errno == EACCES)
		files_report(USE_LOCK, 0);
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

/* As DEFINE_TIMED, for a call after which it is too late to look. `before` declares `old`. */
#define DEFINE_LOOKING(type, name, parameters, arguments, before, ...) \
	DEFINE_WRAPPER(type, name, parameters, {                       \
		int64_t began_ns = timing_begin();                     \
                                                                       \
		if (!began_ns)                                         \
			return next arguments;                         \
		before;                                                \
		type result = next arguments;                          \
                                                                       \
		__VA_ARGS__;                                           \
		return result;                                         \
	})
#define LOOKING(type, name, ...) DEFINE_LOOKING(type, name, __VA_ARGS__) EXPORT_WRAPPER(name)
#define LOOKING_SINCE(minor, type, name, ...) \
	DEFINE_LOOKING(type, name, __VA_ARGS__) EXPORT_SINCE(name, minor)

#define IF_DONE(note) (result < 0 ? (void)0 : (note))
#define OPENS(place, flags) \
	int64_t old = files_before_open(place, flags), end_open(place, flags, result, old, began_ns)
#define OPENS_STREAM                                                      \
	int64_t old = files_before_open(HERE, path ? flags_of(mode) : 0), \
		end_fopen(path, flags_of(mode), result, old, began_ns)
#define MAKES_TEMPORARY \
	timing_begin(), IF_DONE(end_open(HERE, O_RDWR | O_CREAT | O_EXCL, result, -1, began_ns))
#define STATS(folder) timing_begin(), end_stat(AT(folder, path), status, result, began_ns)
#define REMOVES(folder)                                                   \
	struct file_status old;                                           \
	look_before(AT(folder, path), &old),                              \
		end_on_path(CALL_UNLINK, folder, path, result, began_ns), \
		IF_DONE(files_note_removal(AT(folder, path), &old, began_ns))
/* These are known by the old path, as a failure can come before the new one is read. */
#define RENAMES(folder, to_folder, flags)                                                  \
	struct file_status old[2];                                                         \
	look_before(AT(folder, path), &old[0]);                                            \
	look_before(AT(to_folder, to), &old[1]),                                           \
		end_on_path(CALL_RENAME, folder, path, result, began_ns),                  \
		IF_DONE(files_note_rename(AT(folder, path), AT(to_folder, to), old, flags, \
					  began_ns))
#define MAKES_FOLDER(folder)                                                     \
	timing_begin(), end_on_path(CALL_MKDIR, folder, path, result, began_ns), \
		IF_DONE(files_note_creation(AT(folder, path)))
/* For those whose time is not reported. */
#define ONLY(note) timing_begin(), IF_DONE(note)
#define SYNCS(fd) timing_begin(), end_sync(fd, result, began_ns)
#define CONTROLS begin_fcntl(command), end_fcntl(fd, command, argument, result, began_ns)

/* On these CPUs, the optional argument of open() and fcntl() is passed as a named one is. */
/* clang-format off */
#define TIMED_WITH_OFFSETS(bits) \
	LOOKING(int, open##bits, (const char *path, int flags, mode_t mode), (path, flags, mode), \
		OPENS(HERE, flags)) \
	LOOKING(int, __open##bits##_2, (const char *path, int flags), (path, flags), \
		OPENS(HERE, flags)) \
	LOOKING(int, openat##bits, (int folder, const char *path, int flags, mode_t mode), \
		(folder, path, flags, mode), OPENS(AT(folder, path), flags)) \
	LOOKING(int, __openat##bits##_2, (int folder, const char *path, int flags), \
		(folder, path, flags), OPENS(AT(folder, path), flags)) \
	LOOKING(int, creat##bits, (const char *path, mode_t mode), (path, mode), \
		OPENS(HERE, O_WRONLY | O_CREAT | O_TRUNC)) \
	LOOKING(void *, fopen##bits, (const char *path, const char *mode), (path, mode), \
		OPENS_STREAM) \
	LOOKING(void *, freopen##bits, (const char *path, const char *mode, void *stream), \
		(path, mode, stream), OPENS_STREAM) \
	TIMED(int, mkstemp##bits, (char *path), (path), MAKES_TEMPORARY) \
	TIMED(int, mkstemps##bits, (char *path, int suffix), (path, suffix), MAKES_TEMPORARY) \
	TIMED(int, mkostemp##bits, (char *path, int flags), (path, flags), MAKES_TEMPORARY) \
	TIMED(int, mkostemps##bits, (char *path, int suffix, int flags), (path, suffix, flags), \
	      MAKES_TEMPORARY) \
	TIMED(void *, tmpfile##bits, (void), (), timing_begin(), \
	      if (result) end_fopen(NULL, O_RDWR | O_TMPFILE, result, -1, began_ns)) \
	TIMED(int, truncate##bits, (const char *path, off_t size), (path, size), \
	      ONLY(files_note_change(HERE))) \
	TIMED(void *, readdir##bits, (void *folder), (folder), timing_begin(), \
	      end_readdir(folder, began_ns)) \
	TIMED(int, scandir##bits, (const char *path, void *names, void *filter, void *order), \
	      (path, names, filter, order), ONLY(files_note_listing(HERE))) \
	TIMED_SINCE(33, int, stat##bits, (const char *path, void *status), (path, status), \
		    STATS(AT_FDCWD)) \
	TIMED_SINCE(33, int, lstat##bits, (const char *path, void *status), (path, status), \
		    STATS(AT_FDCWD)) \
	TIMED_SINCE(33, int, fstatat##bits, (int folder, const char *path, void *status, int flags), \
		    (folder, path, status, flags), STATS(folder)) \
	TIMED(int, __xstat##bits, (int version, const char *path, void *status), \
	      (version, path, status), STATS(AT_FDCWD)) \
	TIMED(int, __lxstat##bits, (int version, const char *path, void *status), \
	      (version, path, status), STATS(AT_FDCWD)) \
	TIMED(int, __fxstatat##bits, \
	      (int version, int folder, const char *path, void *status, int flags), \
	      (version, folder, path, status, flags), STATS(folder)) \
	TIMED(int, lockf##bits, (int fd, int command, off_t length), (fd, command, length), \
	      timing_begin(), end_lock(CALL_FCNTL, fd, command == F_LOCK, result, began_ns))
TIMED_WITH_OFFSETS()
TIMED_WITH_OFFSETS(64)

TIMED(int, fclose, (void *stream), (stream), begin_fclose(stream), (void)0)
TIMED(void *, opendir, (const char *path), (path), timing_begin(),
      end_opendir(path, result, began_ns))
TIMED(void *, fdopendir, (int fd), (fd), timing_begin(),
      if (result) files_note_listing(AT(fd, NULL)))
TIMED_SINCE(28, int, statx,
	    (int folder, const char *path, int flags, unsigned int mask, void *status),
	    (folder, path, flags, mask, status), timing_begin(),
	    end_statx(AT(folder, path), status, result, began_ns))
TIMED(int, access, (const char *path, int mode), (path, mode), timing_begin(),
      end_access(HERE, result, began_ns))
TIMED(int, euidaccess, (const char *path, int mode), (path, mode), timing_begin(),
      end_access(HERE, result, began_ns))
TIMED(int, eaccess, (const char *path, int mode), (path, mode), timing_begin(),
      end_access(HERE, result, began_ns))
TIMED(int, faccessat, (int folder, const char *path, int mode, int flags),
      (folder, path, mode, flags), timing_begin(), end_access(AT(folder, path), result, began_ns))
LOOKING(int, unlink, (const char *path), (path), REMOVES(AT_FDCWD))
LOOKING(int, unlinkat, (int folder, const char *path, int flags), (folder, path, flags),
	REMOVES(folder))
LOOKING(int, rmdir, (const char *path), (path), REMOVES(AT_FDCWD))
LOOKING(int, remove, (const char *path), (path), REMOVES(AT_FDCWD))
TIMED(int, mkdir, (const char *path, mode_t mode), (path, mode), MAKES_FOLDER(AT_FDCWD))
TIMED(int, mkdirat, (int folder, const char *path, mode_t mode), (folder, path, mode),
      MAKES_FOLDER(folder))
TIMED(char *, mkdtemp, (char *path), (path), timing_begin(), if (result) files_note_creation(HERE))
LOOKING(int, rename, (const char *path, const char *to), (path, to), RENAMES(AT_FDCWD, AT_FDCWD, 0))
LOOKING(int, renameat, (int folder, const char *path, int to_folder, const char *to),
	(folder, path, to_folder, to), RENAMES(folder, to_folder, 0))
LOOKING_SINCE(28, int, renameat2,
	       (int folder, const char *path, int to_folder, const char *to, unsigned int flags),
	       (folder, path, to_folder, to, flags), RENAMES(folder, to_folder, flags))
TIMED(int, link, (const char *from, const char *path), (from, path),
      ONLY(files_note_link(HERE, began_ns)))
TIMED(int, linkat, (int from_folder, const char *from, int folder, const char *path, int flags),
      (from_folder, from, folder, path, flags), ONLY(files_note_link(AT(folder, path), began_ns)))
TIMED(int, symlink, (const char *target, const char *path), (target, path),
      ONLY(files_note_creation(HERE)))
TIMED(int, symlinkat, (const char *target, int folder, const char *path), (target, folder, path),
      ONLY(files_note_creation(AT(folder, path))))
TIMED(int, chmod, (const char *path, mode_t mode), (path, mode), ONLY(files_note_change(HERE)))
TIMED(int, fchmodat, (int folder, const char *path, mode_t mode, int flags),
      (folder, path, mode, flags), ONLY(files_note_change(AT(folder, path))))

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
		end_statx(AT((int)arguments[0], (const char *)arguments[1]),
			  (const void *)arguments[4], result, began_ns);
	return result;
}

/* Few programs make these through syscall(), so they are not followed there. */
void files_note_system_call(long number)
{
	bool is_ring = number == SYS_io_uring_setup;

	if ((is_ring || number == SYS_openat || number == SYS_openat2 || number == SYS_renameat2 ||
	     number == SYS_getdents64) &&
	    timing_begin())
		files_report(USE_UNSEEN, is_ring ? WIRE_FILE_IS_BY_RING : 0);
}
