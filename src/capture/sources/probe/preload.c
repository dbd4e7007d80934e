#include "capture/sources/probe/preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <zlib.h>

#include "base/io/file.h"
#include "capture/machine/cache.h"
#include "capture/sources/proc/procfs.h"

#define PROBE_LOCATION "lib/longpole/" WIRE_PROBE_NAME ".so"

static bool has_contents(const char *path, const struct buffer *wanted)
{
	AUTO_CLOSE int fd = file_open_regular(path, O_NOFOLLOW);
	AUTO_FREE char *found = xcalloc(1, wanted->size + 1);

	return fd >= 0 && read(fd, found, wanted->size + 1) == (ssize_t)wanted->size &&
	       !memcmp(found, wanted->data, wanted->size);
}

/* The copy is named by its contents and is kept, since a daemon may load it long after we end. */
static struct error *copy_to_safe_path(struct preload *preload)
{
	AUTO(buffer_deinit) struct buffer probe = { 0 };

	if (!file_read_at(AT_FDCWD, preload->path, &probe))
		return error_from_errno(errno, "cannot read %s", preload->path);
	AUTO_FREE char *name = xasprintf(WIRE_PROBE_NAME "-%08lx.so",
					 crc32(0, (const Bytef *)probe.data, (uInt)probe.size));
	char *copy = cache_path(name, CACHE_PRELOAD, preload->user);

	if (!copy ||
	    (!has_contents(copy, &probe) && !file_replace(copy, buffer_bytes(&probe), 0644))) {
		free(copy);
		return error_advise(error_create(ERROR_SYSTEM,
						 "LD_PRELOAD cannot hold %s, and there is "
						 "no place for a copy",
						 preload->path),
				    "Install longpole under a path with no space or colon.");
	}
	free(preload->path);
	preload->path = copy;
	return NULL;
}

struct error *preload_init(struct preload *preload, const struct user *user)
{
	*preload = (struct preload){ .user = user };
	struct error *error = installed_path(PROBE_LOCATION, &preload->path);

	if (!error && (!path_suits_preload(preload->path) || !user_can_read(user, preload->path)))
		error = copy_to_safe_path(preload);
	if (error)
		return error;
	if (user && !user_can_read(user, preload->path))
		return error_advise(
			error_create(ERROR_SYSTEM, "the job's user cannot read %s", preload->path),
			"Install longpole where every user can read it.");
	/* Never closed: inside another recording, it has registered an exit handler. */
	void *library = dlopen(preload->path, RTLD_NOW | RTLD_LOCAL);

	preload->visibility_of = library ? dlsym(library, WIRE_VISIBILITY_FUNCTION) : NULL;
	if (preload->visibility_of)
		return NULL;
	return error_advise(error_create(ERROR_SYSTEM, "cannot load the probe: %s", dlerror()),
			    "Run `make install` again.");
}

void preload_deinit(struct preload *preload)
{
	free(preload->path);
	*preload = (struct preload){ 0 };
}

/* The user's libraries stay in front. An outer recording's probe gives way: ours serves both. */
static char *make_preload_entry(const char *probe_path)
{
	AUTO_FREE char *preloads = xstrdup(getenv("LD_PRELOAD") ?: "");
	struct buffer entry = { 0 };
	char *rest;

	buffer_append_string(&entry, "LD_PRELOAD=");
	for (char *item = strtok_r(preloads, ": ", &rest); item; item = strtok_r(NULL, ": ", &rest))
		if (!strstr(item, "/" WIRE_PROBE_NAME))
			buffer_printf(&entry, "%s:", item);
	buffer_append_string(&entry, probe_path);
	return buffer_detach(&entry);
}

/* The probe cuts itself off again at the last colon, which leaves the user's value exact. */
static char *make_hidden_preload_entry(const char *probe_path)
{
	const char *theirs = getenv("LD_PRELOAD");

	return xasprintf("LD_PRELOAD=%s%s%s", theirs ?: "", theirs ? ":" : "", probe_path);
}

/* Ours comes first, since the probe serves only so many. */
static char *make_channel_entry(int ring_id, bool is_hidden)
{
	const char *outer = getenv(WIRE_VARIABLE) ?: "";

	return xasprintf(WIRE_VARIABLE "=%s%d:%u:%d:%" PRIu64 ":%d%s%s",
			 is_hidden ? WIRE_HIDE_PREFIX : "", WIRE_VERSION, geteuid(), getpid(),
			 procfs_pid_namespace(), ring_id, *outer ? "," : "", outer);
}

enum wire_visibility preload_prepare(const struct preload *preload, const char *command,
				     int ring_id, struct environment *environment)
{
	/* Inside another recording, the job would have had both variables anyway. */
	bool is_hidden = environment->hides_variables && !getenv(WIRE_VARIABLE);

	environment_set(environment, is_hidden ? make_hidden_preload_entry(preload->path)
					       : make_preload_entry(preload->path));
	environment_set(environment, make_channel_entry(ring_id, is_hidden));
	user_enter(preload->user);
	enum wire_visibility visibility =
		preload->visibility_of(command, environment_entries(environment));

	user_leave(preload->user);
	if (is_hidden ? visibility != WIRE_VISIBLE : visibility >= WIRE_HIDDEN_FOREIGN)
		environment_deinit(environment);
	return visibility;
}
