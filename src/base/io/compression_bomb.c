#include "base/io/compression_bomb.h"

#include "base/units.h"

/* Each chunk of a recording is packed alone, so packing the whole again can gain this much. */
#define MOST_REPACKING_GAIN 32
#define TRUST_VARIABLE "LONGPOLE_TRUST_FILES"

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
			   struct allowance allowance, int64_t gain)
{
	allowance.per_byte *= gain;
	if ((amount - allowance.free) / allowance.per_byte <= stored ||
	    !strcmp(getenv(TRUST_VARIABLE) ?: "", "1"))
		return NULL;
	struct error *error = error_create(
		ERROR_UNSUPPORTED,
		"%s looks like a compression bomb: its first %s bytes unpack to %s %s, "
		"over the limit of %s for each",
		name, format_count(stored).text, format_count(amount).text, allowance.unit,
		format_count(allowance.per_byte).text);

	return error_advise(error, "If you trust it, set " TRUST_VARIABLE "=1.");
}

struct error *compression_bomb_check_wrapper(const char *name, int64_t stored,
					     int64_t unpacked_bytes)
{
	return check(name, stored, unpacked_bytes, wrapped_bytes, 1);
}

static struct error *check_records(const char *name, int64_t stored, struct unpacked unpacked,
				   int64_t gain)
{
	return check(name, stored, unpacked.bytes, record_bytes, gain)
		       ?: check(name, stored, unpacked.records, records, gain);
}

struct error *compression_bomb_check_records(const char *name, int64_t stored,
					     struct unpacked unpacked)
{
	return check_records(name, stored, unpacked, 1);
}

struct error *compression_bomb_check_recording(const char *name, int64_t stored, int64_t bare,
					       struct unpacked unpacked)
{
	if (bare <= stored * MOST_REPACKING_GAIN)
		return check_records(name, max64(bare, stored), unpacked, 1);
	return check_records(name, stored, unpacked, MOST_REPACKING_GAIN);
}
