/* Looks at a program just before it is run, to tell whether the probe can be inside it. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probe/probe.h"

/* Linux follows at most this many "#!" lines. */
#define MAX_INTERPRETERS 4
#define SEARCHED_DESCRIPTORS 64

/* One buffer serves every step, to keep the stack small. */
union block {
	char bytes[512];
	Elf64_Ehdr file;
	Elf64_Phdr segments[9];
	Elf64_Dyn dynamic[31];
};

/* What is not in the file reads as zeros, and the last byte is always one. */
static bool read_block(long fd, uint64_t offset, union block *block)
{
	long size = sys(pread64, fd, block, sizeof(*block) - 1, offset);

	for (size_t i = size < 0 ? 0 : (size_t)size; i < sizeof(*block); i++)
		block->bytes[i] = '\0';
	return size > 0;
}

static bool needs_libraries(long fd, uint64_t dynamic_offset, union block *block)
{
	const size_t count = sizeof(block->dynamic) / sizeof(block->dynamic[0]);
	size_t i = 0;

	read_block(fd, dynamic_offset, block);
	while (i < count && block->dynamic[i].d_tag != DT_NULL &&
	       block->dynamic[i].d_tag != DT_NEEDED)
		i++;
	return i == count || block->dynamic[i].d_tag == DT_NEEDED;
}

static bool is_dynamic(long fd, union block *block)
{
	const size_t per_block = sizeof(block->segments) / sizeof(block->segments[0]);
	uint64_t offset = block->file.e_phoff;
	size_t count = block->file.e_phnum;
	bool has_interpreter = false;

	for (size_t i = 0; i < count; i++) {
		const Elf64_Phdr *segment = &block->segments[i % per_block];

		if (i % per_block == 0 && !read_block(fd, offset + i * sizeof(*segment), block))
			break;
		has_interpreter |= segment->p_type == PT_INTERP;
		if (segment->p_type == PT_DYNAMIC)
			return has_interpreter && needs_libraries(fd, segment->p_offset, block);
	}
	return false;
}

/* `block` holds the start of the file. */
static enum wire_visibility visibility_of_elf(long fd, union block *block)
{
	struct stat status = { 0 };

	if (block->file.e_ident[EI_CLASS] != ELFCLASS64 || block->file.e_machine != OWN_ELF_MACHINE)
		return WIRE_HIDDEN_FOREIGN;
	sys(fstat, fd, &status);
	if ((status.st_mode & S_ISUID && status.st_uid != (uid_t)sys(getuid)) ||
	    (status.st_mode & S_ISGID && status.st_gid != (gid_t)sys(getgid)))
		return WIRE_HIDDEN_SETUID;
	return is_dynamic(fd, block) ? WIRE_VISIBLE : WIRE_HIDDEN_STATIC;
}

/* Cuts the interpreter's path out of a "#!" line. */
static const char *take_interpreter(char *line)
{
	char *path = line + 2;

	while (*path == ' ' || *path == '\t')
		path++;
	for (line = path; (unsigned char)*line > ' ';)
		line++;
	*line = '\0';
	return path;
}

/*
 * To close any descriptor of a file drops the process's fcntl() locks on it. So if the process has
 * the file open, we read through its descriptor. Only the lowest are looked at, as each costs time.
 */
static long find_own_descriptor(const char *path)
{
	struct pollfd all[SEARCHED_DESCRIPTORS];
	struct stat held = { 0 }, wanted = { 0 };

	for (int fd = 0; fd < SEARCHED_DESCRIPTORS; fd++)
		all[fd] = (struct pollfd){ fd };
	sys(ppoll, all + 3, SEARCHED_DESCRIPTORS - 3, &(struct timespec){ 0 });
	for (int fd = 3; fd < SEARCHED_DESCRIPTORS; fd++)
		if (!(all[fd].revents & POLLNVAL) && !sys(fstat, fd, &held) &&
		    S_ISREG(held.st_mode) &&
		    (wanted.st_ino || !sys(newfstatat, AT_FDCWD, path, &wanted)) &&
		    held.st_dev == wanted.st_dev && held.st_ino == wanted.st_ino &&
		    !(sys(fcntl, fd, F_GETFL) & (O_PATH | O_WRONLY)))
			return fd;
	return -1;
}

static enum wire_visibility visibility_of_path(const char *path)
{
	enum wire_visibility visibility = WIRE_VISIBLE;
	union block block = { 0 };

	if (sys(faccessat, AT_FDCWD, path, X_OK))
		return WIRE_NO_PROGRAM;
	for (int depth = 0; path && depth <= MAX_INTERPRETERS; depth++) {
		long own = find_own_descriptor(path);
		long fd = own >= 0 ? own
				   : sys(openat, AT_FDCWD, path,
					 O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

		/* To be executable but unreadable is the custom of setuid programs. */
		if (fd < 0)
			return fd == -EACCES ? WIRE_HIDDEN_SETUID : WIRE_VISIBLE;
		if (!read_block(fd, 0, &block))
			visibility = WIRE_NO_PROGRAM;
		path = string_after(block.bytes, "#!") ? take_interpreter(block.bytes) : NULL;
		if (string_after(block.bytes, ELFMAG))
			visibility = visibility_of_elf(fd, &block);
		if (own < 0)
			sys(close, fd);
	}
	return visibility;
}

static enum wire_visibility visibility_in_search_path(const char *file)
{
	const char *directories = environment_get(environ, "PATH") ?: "/bin:/usr/bin";
	size_t file_size = string_length(file);

	for (size_t size;; directories += size + 1) {
		for (size = 0; directories[size] && directories[size] != ':';)
			size++;
		if (size + file_size < PATH_MAX) {
			char path[size + file_size + 2];

			for (size_t i = 0; i < size; i++)
				path[i] = directories[i];
			*string_put(string_put(path + size, size ? "/" : ""), file) = '\0';
			enum wire_visibility visibility = visibility_of_path(path);

			if (visibility != WIRE_NO_PROGRAM)
				return visibility;
		}
		if (!directories[size])
			return WIRE_NO_PROGRAM;
	}
}

enum wire_visibility target_visibility(const char *file, bool search, char *const *envp)
{
	/* A filter is inherited, and the next program's probe would not know of it. */
	if (channel_is_muted())
		return WIRE_HIDDEN_SANDBOX;
	search = search && !string_find(file, string_length(file), "/");
	enum wire_visibility visibility =
		search ? visibility_in_search_path(file) : visibility_of_path(file);
	const char *preloads = environment_get(envp, "LD_PRELOAD") ?: "";
	bool is_added = variables_are_hidden();

	if (visibility == WIRE_NO_PROGRAM)
		return visibility;
	if (!is_added && !string_find(preloads, string_length(preloads), WIRE_PROBE_NAME))
		return visibility == WIRE_HIDDEN_SETUID ? visibility : WIRE_HIDDEN_ENVIRONMENT;
	if (environment_get(envp, "LD_TRACE_LOADED_OBJECTS"))
		return WIRE_HIDDEN_LISTING;
	/* After chroot() or a change of user, the loader would complain on the job's stderr. */
	if (sys(faccessat, AT_FDCWD, probe_path(), R_OK))
		return WIRE_HIDDEN_UNREACHABLE;
	if (visibility == WIRE_VISIBLE && !is_added && !environment_get(envp, WIRE_VARIABLE))
		return WIRE_HIDDEN_ENVIRONMENT;
	return visibility;
}

EXPORT wire_visibility_function longpole_probe_visibility;

int longpole_probe_visibility(const char *file, char *const *envp)
{
	return target_visibility(file, true, envp);
}
