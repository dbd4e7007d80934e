#include "base/bomb.h"

#include "base/units.h"

/* A file may hold `free` of something, and `per_byte` more for each of its bytes. */
struct allowance {
	int64_t free;
	int64_t per_byte;
	const char *unit;
};

static const struct allowance wrapped_bytes = { 64 * MIB, 250, "bytes" };
/* Each sample of a tight loop may have the same 64 KiB of stack. */
static const struct allowance record_bytes = { 128 * MIB, 10000, "bytes" };
/* A real record has a time stamp, whose last digits do not compress. */
static const struct allowance records = { 2000000, 16, "records" };

static struct error *check(const char *name, int64_t stored, int64_t amount,
			   const struct allowance *allowance)
{
	if ((amount - allowance->free) / allowance->per_byte <= stored)
		return NULL;
	return error_create(ERROR_UNSUPPORTED,
			    "%s looks like a compression bomb: its first %s bytes unpack to %s %s, "
			    "over the limit of %s for each",
			    name, format_count(stored).text, format_count(amount).text,
			    allowance->unit, format_count(allowance->per_byte).text);
}

struct error *bomb_check_wrapper(const char *name, int64_t stored, int64_t unpacked_bytes)
{
	struct error *error = check(name, stored, unpacked_bytes, &wrapped_bytes);

	return error ? error_advise(error, "If you trust it, unpack it first.") : NULL;
}

struct error *bomb_check_records(const char *name, int64_t stored, struct unpacked unpacked)
{
	return check(name, stored, unpacked.bytes, &record_bytes)
		       ?: check(name, stored, unpacked.records, &records);
}
