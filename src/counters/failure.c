#include "counters/failure.h"

#include <errno.h>
#include <stdio.h>

int fail(struct longpole_error *error, int errnum, const char *format, ...)
{
	va_list arguments;

	if (!error)
		return errnum;
	va_start(arguments, format);
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
	error->remedy[0] = '\0';
	return errnum;
}

int advise(struct longpole_error *error, int errnum, const char *format, ...)
{
	va_list arguments;

	if (!error)
		return errnum;
	va_start(arguments, format);
	vsnprintf(error->remedy, sizeof(error->remedy), format, arguments);
	va_end(arguments);
	return errnum;
}

int fail_from_errno(struct longpole_error *error, int errnum, const char *format, ...)
{
	char subject[sizeof(error->message)], description[64];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(subject, sizeof(subject), format, arguments);
	va_end(arguments);
	fail(error, errnum, "%s: %s", subject,
	     strerror_r(errnum, description, sizeof(description)));
	return errnum == EMFILE ? advise(error, errnum, DESCRIPTOR_ADVICE) : errnum;
}

int fail_for_memory(struct longpole_error *error)
{
	return fail(error, ENOMEM, "out of memory");
}
