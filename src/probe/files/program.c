/* The files that a program uses with no call that we could wrap. */
#include <link.h>

#include "probe/files/files.h"

DEFINE_IMPORT(unsigned long, getauxval, (unsigned long type), (type))

/* Of those that the program started with, which are never unloaded. */
static const struct link_map *last_object;

static bool contains(const char *string, const char *part)
{
	return string_find(string, string_length(string), part);
}

/* Whoever started the program opened these. An empty output was most likely made for it. */
static void note_standard_descriptor(int fd)
{
	struct place place = { fd };
	struct file_status status;
	char path[LONGEST_NAME];

	if (!status_at(place, 0, &status))
		return;
	files_note_special(NULL, &status);
	if (status.type != S_IFREG || channel_is_log(status.file.device, status.file.inode))
		return;
	int flags = (int)sys(fcntl, fd, F_GETFL);

	if (fd == STDIN_FILENO && (flags & O_ACCMODE) != O_WRONLY)
		files_note_open(place, O_RDONLY, fd, -1);
	if (fd == STDIN_FILENO || (flags & O_ACCMODE) == O_RDONLY ||
	    !is_first_use(USE_MODIFY, &status))
		return;
	path[status.file.size_bytes ? 0 : describe_absolute_path(fd, "", path)] = '\0';
	place = path[0] ? (struct place){ AT_FDCWD, path } : NOWHERE;
	status_add_generation(fd, &status);
	status.file.flags |= WIRE_FILE_IS_INHERITED;
	report_use(USE_MODIFY, &status, place, 0);
	if (status.file.link_count)
		report_folder_around(place);
}

/* For a script, the kernel puts the interpreter and at most one option before its path. */
static void note_program(char *const *argv)
{
	const char *path = (const char *)libc_getauxval(AT_EXECFN);

	if (!path || path == (const char *)-1)
		return;
	files_note_loaded(path);
	for (int i = 1; argv && argv[0] && i <= 2 && argv[i]; i++)
		if (string_equals(argv[i], path))
			files_note_loaded(argv[0]);
}

void files_start(char *const *argv)
{
	/* Go makes its own system calls. It exports this if it is linked with C. */
	if (!timing_is_on() || loaded_function("crosscall2")) {
		files_report(USE_UNSEEN, 0);
		return;
	}
	if (!files_are_followed())
		return;
	int error = errno;

	note_program(argv);
	errno = error;
	for (const struct link_map *object = first_object(); object; object = object->l_next) {
		last_object = object;
		if (!object->l_name || object->l_name == probe_path() ||
		    !contains(object->l_name, "/"))
			continue;
		files_note_loaded(object->l_name);
		if (contains(object->l_name, "/liburing"))
			files_report(USE_UNSEEN, WIRE_FILE_IS_BY_RING);
	}
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		note_standard_descriptor(fd);
}

/* A line of /proc/self/maps. */
static void note_mapping(const char *line, size_t size)
{
	const char *path = string_find(line, size, " /");

	if (path && string_find(line, (size_t)(path - line), " r-xp "))
		files_note_loaded(path + 1);
}

/*
 * A wrapper of dlopen() would change where it searches, which depends on its caller. And another
 * thread may be changing the loader's list. So the kernel is asked.
 */
static __attribute__((noinline)) void note_mapped_libraries(void)
{
	long fd = sys(openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC), size;
	char block[512] = { 0 }, line[LONGEST_NAME];
	size_t length = 0;

	if (fd < 0) {
		files_report(USE_UNSEEN, 0);
		return;
	}
	while ((size = sys(read, fd, block, sizeof(block))) > 0) {
		for (const char *at = block; at < block + size; at++) {
			if (*at == '\n') {
				line[length] = '\0';
				note_mapping(line, length);
				length = 0;
			} else if (length < sizeof(line) - 1) {
				line[length++] = *at;
			}
		}
	}
	sys(close, fd);
}

/* The libraries of a fork that goes on to exec are only its parent's. */
void files_before_exec(void)
{
	if (timing_begin())
		opens_settle();
}

void files_finish(void)
{
	if (!timing_begin() || !last_object)
		return;
	opens_settle();
	if (last_object->l_next && files_are_followed())
		note_mapped_libraries();
}

/* glibc's handle is its entry in the list. musl unloads nothing. */
static int64_t note_unloading(const struct link_map *object)
{
	if (object && libc_is_gnu() && timing_begin())
		files_note_loaded(object->l_name);
	return 0;
}

TIMED(int, dlclose, (void *handle), (handle), note_unloading(handle), (void)0)
EXPORT_SINCE(dlclose, 34)
