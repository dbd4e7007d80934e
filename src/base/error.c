#include "base/error.h"

#include <errno.h>

struct error *error_create(enum error_code code, const char *format, ...)
{
	struct error *error = xcalloc(1, sizeof(*error));
	va_list arguments;

	va_start(arguments, format);
	error->code = code;
	error->message = xvasprintf(format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_from_errno(int errnum, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *action = xvasprintf(format, arguments);

	va_end(arguments);
	struct error *error = error_create(ERROR_SYSTEM, "%s: %s", action, strerror(errnum));

	error->errnum = errnum;
	return error;
}

void error_destroy(struct error *error)
{
	if (!error)
		return;
	free(error->message);
	free(error->remedy);
	free(error);
}

struct error *error_advise(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	free(error->remedy);
	error->remedy = xvasprintf(format, arguments);
	va_end(arguments);
	return error;
}

bool error_is_shortage(const struct error *error)
{
	int errnum = error->errnum;

	return errnum == ENOMEM || errnum == EMFILE || errnum == ENFILE || errnum == EAGAIN ||
	       errnum == ENOSPC || errnum == EDQUOT || errnum == EFBIG;
}
