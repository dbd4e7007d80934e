/*
 * The static program's dlopen(), which knows only what is linked in. glibc's own would load the
 * machine's libc beside ours, and that is safe only if the two are of one version.
 */
#include <errno.h>
#include <expat.h>
#include <nss.h>
#include <perfmon/pfmlib.h>
#include <unistd.h>

#include "base/core.h"
#include "capture/tests/formats/expat_functions.h"
#include "remote/visibility.h"

void *__wrap_dlopen(const char *path, int flags);
void *__wrap_dlsym(void *library, const char *name);
char *__wrap_dlerror(void);

#define LINKED(function)            \
	{                           \
#function, function \
	}
#define ALSO_LINKED(function) LINKED(function),

static const struct {
	const char *name;
	void *address;
} functions[] = { LINKED(pfm_initialize),	   LINKED(pfm_get_os_event_encoding),
		  LINKED(pfm_get_pmu_info),	   LINKED(pfm_get_event_info),
		  LINKED(pfm_get_event_attr_info), LINKED(pfm_get_event_next),
		  EXPAT_FUNCTIONS(ALSO_LINKED) };

/* A library's handle is its path. */
void *__wrap_dlopen(const char *path, int flags)
{
	if (strstr(path, "/" WIRE_PROBE_NAME))
		return access(path, R_OK) ? NULL : (void *)path;
	errno = ENOTSUP;
	return strstr(path, "libpfm.") || strstr(path, "libexpat.") ? (void *)path : NULL;
}

void *__wrap_dlsym(void *library, const char *name)
{
	if (!strcmp(name, WIRE_VISIBILITY_FUNCTION))
		return visibility_with(library);
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (!strcmp(name, functions[i].name))
			return functions[i].address;
	return NULL;
}

char *__wrap_dlerror(void)
{
	return strerror(errno);
}

/* Every other source of users is a shared library. */
static __attribute__((constructor)) void use_only_local_accounts(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
}
