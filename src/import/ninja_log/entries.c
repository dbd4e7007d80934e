#include "import/ninja_log/entries.h"

#include "base/encoding.h"
#include "base/units.h"

#define SIGNATURE "# ninja log v"
/* These differ only in their hash, and in what their dates are of. */
#define OLDEST_VERSION 5
#define NEWEST_VERSION 7
#define LONGEST_LINE (256 * KIB) /* as in ninja */
/* An earlier date is not in Unix nanoseconds: Windows has other units, and so had ninja 1.8. */
#define EARLIEST_DATE_NS (100000000 * SECOND)

void ninja_log_deinit(struct ninja_log *log)
{
	strings_deinit(&log->outputs);
	vector_deinit(&log->entries);
}

bool ninja_log_may_start(struct bytes start)
{
	AUTO(decoded_deinit) struct decoded decoded;

	return !text_decode(start, &decoded) &&
	       text_starts_with(text_trim(decoded.text, " \t\r\n"), SIGNATURE);
}

static struct error *check_version(const struct input *input, struct bytes text)
{
	int64_t version = text_to_number(text);

	if (!is_known(version))
		return error_create(ERROR_FORMAT, "%s is a ninja log whose version is not a number",
				    input_name(input));
	if (version >= OLDEST_VERSION && version <= NEWEST_VERSION)
		return NULL;
	return error_advise(
		error_create(
			ERROR_UNSUPPORTED,
			"%s is a ninja log of version %.*s, and only versions %d to %d can be read",
			input_name(input), BYTES(text), OLDEST_VERSION, NEWEST_VERSION),
		"Record the build with `longpole run -- ninja`.");
}

static int64_t take_time_ns(struct bytes *line)
{
	int64_t ms = text_to_number(text_take_until(line, '\t'));

	return is_known(ms) && ms <= INT32_MAX ? ms * MILLISECOND : UNKNOWN;
}

/* START END DATE OUTPUT HASH, with tabs between. */
static bool add_entry(struct ninja_log *log, struct bytes line)
{
	struct ninja_entry entry = { .order = (uint32_t)log->entries.count };

	entry.start_ns = take_time_ns(&line);
	entry.end_ns = take_time_ns(&line);
	entry.date_ns = text_to_number(text_take_until(&line, '\t'));
	struct bytes output = text_take_until(&line, '\t');

	if (!is_known(entry.start_ns) || entry.end_ns < entry.start_ns || !output.size ||
	    memchr(output.data, '\0', output.size) || !text_to_hex(line, &entry.command_hash))
		return false;
	if (entry.date_ns < EARLIEST_DATE_NS)
		entry.date_ns = UNKNOWN;
	entry.output = strings_intern(&log->outputs, output);
	vector_push(&log->entries, entry);
	return true;
}

static struct error *add_line(struct ninja_log *log, const struct input *input, struct bytes line,
			      int64_t number)
{
	line = text_trim(text_without_bom(line), " \t");
	if (text_starts_with(line, SIGNATURE))
		return check_version(input, text_after(line, strlen(SIGNATURE)));
	if (line.size && *line.data != '#' && !add_entry(log, line) && !log->bad_line_count++)
		log->first_bad_line = number;
	return NULL;
}

struct error *ninja_log_read(struct ninja_log *log, struct input *input)
{
	struct error *error = input_decode_text(input);
	struct bytes text;

	for (int64_t number = 1;
	     !error && !(error = input_peek(input, LONGEST_LINE, &text)) && text.size;) {
		struct bytes rest = text;

		/* A line that may go on beyond what is shown waits for the next round. */
		do
			error = add_line(log, input, text_take_line(&rest), number++);
		while (!error &&
		       (text.size < LONGEST_LINE ? rest.size : rest.size > LONGEST_LINE / 2));
		input_skip(input, text.size - rest.size);
	}
	log->is_cut_short = input_has_broken_compression(input);
	return error;
}
