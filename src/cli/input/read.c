#include "cli/input/read.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/io/file.h"
#include "import/detect.h"
#include "import/filters/late_symbols.h"
#include "import/filters/time_filter.h"

/* A TSC's frequency outside these is in another unit. */
#define LEAST_MHZ 0.001
#define MOST_MHZ 100000

void read_options_deinit(struct read_options *reading)
{
	name_list_deinit(&reading->symbol_folders);
	vector_deinit(&reading->narrow.tasks);
	vector_deinit(&reading->narrow.hosts);
}

struct error *parse_time_option(const char *flag, const char *text, struct time_point *result)
{
	*result = parse_time_point(text, clock_ns(CLOCK_REALTIME));
	if (result->kind)
		return NULL;
	return error_advise(
		error_create(ERROR_USAGE, "%s takes a time, not \"%s\"", flag, text),
		"Write '2026-03-01 14:30', 14:30, 2h for two hours ago, or +5s from the start.");
}

static struct error *apply_to_range(struct time_range *range, int option)
{
	struct error *error = option == OPTION_SINCE
				      ? parse_time_option("--since", optarg, &range->since)
				      : parse_time_option("--until", optarg, &range->until);

	if (!error && range->since.kind == range->until.kind && range->since.ns >= range->until.ns)
		return error_create(ERROR_USAGE, "--since must be earlier than --until");
	return error;
}

struct error *read_options_set_tsc(struct read_options *reading, const char *flag,
				   const char *megahertz)
{
	char *end;
	double number = strtod(megahertz, &end);

	if (*end || megahertz[strspn(megahertz, "0123456789.e")] || number < LEAST_MHZ ||
	    number > MOST_MHZ)
		return error_advise(
			error_create(ERROR_USAGE, "%s takes a frequency in MHz above 0, not \"%s\"",
				     flag, megahertz),
			"Divide tsc_hz in the hypervisor's boot log by a million, as in 1881.6.");
	reading->tsc_hz = llround(number * 1e6);
	reading->allows_empty = true;
	return NULL;
}

struct error *read_options_apply(struct read_options *reading, int option)
{
	name_list *folders = &reading->symbol_folders;

	if (option == OPTION_TSC_MHZ)
		return read_options_set_tsc(reading, "--tsc-mhz", optarg);
	if (option == OPTION_SINCE || option == OPTION_UNTIL)
		return apply_to_range(&reading->range, option);
	if (option == OPTION_TASK || option == OPTION_HOST) {
		vector_push(option == OPTION_TASK ? &reading->narrow.tasks : &reading->narrow.hosts,
			    optarg);
		return NULL;
	}
	if (access(optarg, R_OK))
		return error_from_errno(errno, "cannot read %s, given to %s", optarg,
					option == OPTION_SYMBOLS ? "--symbols" : "--kallsyms");
	if (option == OPTION_KALLSYMS) {
		reading->kallsyms = optarg;
		return NULL;
	}
	folders->count -= folders->count > 0;
	vector_push(folders, xstrdup(optarg));
	vector_push(folders, NULL);
	return NULL;
}

/* Takes over `source`. With no `reading`, no symbols are sought. */
static struct error *analyse_source(const struct read_options *reading, struct source *source,
				    const struct report **result)
{
	if (reading) {
		source->tsc_hz = reading->tsc_hz;
		source->wants_only_totals = reading->wants_only_totals;
		source = source_with_symbols(
			source,
			(struct symbol_hints){ reading->symbol_folders.items, reading->kallsyms });
		source->wants_only_replay = reading->wants_only_replay;
	}
	const struct narrowing *narrowing = reading ? reading->narrowing : NULL;

	if (narrowing)
		source = narrowing_filter(narrowing, source);
	struct error *error = report_create_narrowed(source, narrowing, result);

	source_destroy(source);
	return error;
}

char *const *operands_of(char **argv)
{
	static char *const usual[] = { DEFAULT_RECORDING, NULL };

	return argv[optind] ? argv + optind : usual;
}

const char *input_name_of(const char *path)
{
	return strcmp(path, "-") ? path : "standard input";
}

static void watch(void *progress, int fd, const char *path)
{
	progress_watch(progress, fd, path);
}

static struct error *open_copy(int copy, const char *name, struct source **result)
{
	int fd = lseek(copy, 0, SEEK_SET) ? -1 : fcntl(copy, F_DUPFD_CLOEXEC, 0);

	return fd < 0 ? error_from_errno(errno, "cannot read %s again", name)
		      : source_open_fd(fd, name, result);
}

struct error *read_path(const struct read_options *reading, const char *path,
			const struct report **result)
{
	struct open_options options = { input_name_of(path), reading->allows_empty, watch,
					reading->progress };
	struct source *source = NULL;
	struct error *error = reading->copy ? open_copy(*reading->copy, options.name, &source)
					    : source_open_path(path, &options, &source);

	return error
		       ?: analyse_source(
				  reading,
				  source_with_time_filter(source, reading->range, options.name),
				  result);
}

/* Leaves `result` NULL unless a format takes the files together, as those of one build. */
static struct error *open_as_one(const struct read_options *reading,
				 const struct input_files *inputs, const char *name,
				 struct source **result)
{
	struct open_options options = { name, false, watch, reading->progress };
	AUTO_FREE char **paths = xcalloc(inputs->files.count, sizeof(*paths));

	for (size_t i = 0; i < inputs->files.count; i++)
		paths[i] = inputs->files.items[i].path;
	struct error *error = source_open_several(paths, inputs->files.count, &options, result);

	if (*result)
		*result = source_with_time_filter(*result, reading->range, name);
	return error;
}

struct error *read_merged(const struct read_options *reading, const struct input_files *inputs,
			  const char *name, const struct report **result)
{
	struct merge_options options = {
		inputs->files.items, inputs->files.count, name, reading->range, watch,
		reading->progress
	};
	struct source *source = NULL;
	struct error *error =
		inputs->has_windows ? NULL : open_as_one(reading, inputs, name, &source);

	if (!error && !source)
		error = merge_create(&options, &source);
	return error ?: analyse_source(reading, source, result);
}

struct error *read_job(const struct verb *verb, int argc, char **argv, const struct report **result)
{
	if (argc - optind > 1)
		return cli_usage_error(verb, "it takes one recording, and \"%s\" would be a second",
				       argv[optind + 1]);
	struct error *error = read_operand(&(struct read_options){ .wants_only_replay = true },
					   verb, argc, argv, result);

	if (error || (*result)->kind == REPORT_JOB)
		return error;
	return error_advise(error_create(ERROR_UNSUPPORTED,
					 "%s is not the recording of a job, so it has no steps",
					 input_name_of(*operands_of(argv))),
			    "Make one with `longpole run -- COMMAND`.");
}

struct error *read_back(const struct destination *destination, const struct report **result)
{
	int fd = destination_read_back(destination);

	if (fd < 0)
		return error_from_errno(errno, "cannot read %s back", destination->path);
	struct progress *progress = progress_create(1);
	struct source *source = NULL;

	progress_watch(progress, fd, destination->path);
	struct error *error = source_open_fd(fd, destination->path, &source)
				      ?: analyse_source(NULL, source, result);

	progress_destroy(progress);
	return error;
}

static void warn_unless_whole(const char *path, const struct report *report)
{
	const struct gap *damage = gaps_find(&report->gaps, GAP_DAMAGED);

	if (damage || !report->job.is_complete)
		cli_warn_and_destroy(error_create(
			ERROR_FORMAT, "%s: %s", path,
			damage ? damage->message
			       : "the recording is incomplete: it stops before the job's end"));
}

/* Nothing in an ACRN trace marks a loss, and a CSV has no place for one, so each is a warning. */
static void warn_of_gaps(const char *path, const struct report *report)
{
	vector_for_each(gap, &report->gaps) {
		/* Damage is reported for every format. */
		if (gap_kind_named(bytes_of(gap->kind)) == GAP_DAMAGED)
			continue;
		AUTO_FREE char *count = xasprintf(" (×%s)", format_count(gap->count).text);

		cli_warn_and_destroy(error_create(ERROR_FORMAT, "%s: not measured: %s%s",
						  input_name_of(path), gap->message,
						  gap->count > 1 ? count : ""));
	}
}

static struct error *read_once(struct read_options reading, const struct input_files *inputs,
			       const char *name, const struct report **result)
{
	reading.progress = progress_create(inputs->files.count);
	struct error *error = inputs->files.count > 1 || inputs->has_windows
				      ? read_merged(&reading, inputs, name, result)
				      : read_path(&reading, inputs->files.items->path, result);

	progress_destroy(reading.progress);
	return error;
}

/* Leaves `result` alone if `path` can itself be read twice. */
static struct error *copy_if_stream(const char *path, int *result)
{
	bool is_stdin = !strcmp(path, "-");
	struct stat status;
	char block[64 * KIB];
	ssize_t size = -1;

	if (!is_stdin && (stat(path, &status) || !S_ISFIFO(status.st_mode)))
		return NULL;
	AUTO_CLOSE int stream = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					 : open(path, O_RDONLY | O_CLOEXEC);

	*result = stream < 0 ? -1 : file_open_scratch();
	while (*result >= 0 && (size = read(stream, block, sizeof(block))) > 0)
		if (!file_write_all(*result, (struct bytes){ block, (size_t)size }))
			break;
	return size ? error_from_errno(errno, "cannot keep a copy of %s", input_name_of(path))
		    : NULL;
}

static struct error *read_narrowed(struct read_options reading, const struct input_files *inputs,
				   const char *name, const struct report **result)
{
	AUTO(narrowing_deinit) struct narrowing narrowing = { 0 };
	AUTO_CLOSE int copy = -1;
	const struct report *whole = NULL;
	struct error *error =
		inputs->files.count == 1 ? copy_if_stream(inputs->files.items->path, &copy) : NULL;

	reading.copy = copy < 0 ? NULL : &copy;
	reading.wants_only_replay = true;
	error = error ?: read_once(reading, inputs, name, &whole);
	error = error ?: narrowing_init(&narrowing, whole, &reading.narrow, input_name_of(name));
	reading.wants_only_replay = false;
	reading.narrowing = &narrowing;
	error = error ?: read_once(reading, inputs, name, result);
	report_destroy(whole);
	return error;
}

static struct error *read_inputs(struct read_options reading, const struct input_files *inputs,
				 const char *name, const struct report **result)
{
	struct error *error = reading.narrow.tasks.count || reading.narrow.hosts.count
				      ? read_narrowed(reading, inputs, name, result)
				      : read_once(reading, inputs, name, result);

	if (error)
		return error;
	warn_unless_whole(name, *result);
	if ((*result)->vms && vms_is_trace((*result)->vms))
		warn_of_gaps(name, *result);
	return NULL;
}

struct error *read_operand(const struct read_options *reading, const struct verb *verb, int argc,
			   char **argv, const struct report **result)
{
	AUTO(input_files_deinit) struct input_files inputs = { 0 };
	const char *first = *operands_of(argv);
	bool is_single = argc - optind < 2;
	struct error *error = input_files_add(&inputs, first);

	for (int i = optind; i < argc && !is_single && !error; i++) {
		if (!strcmp(argv[i], "-"))
			return cli_usage_error(verb, "standard input cannot be merged with others");
		error = i > optind ? input_files_add(&inputs, argv[i]) : NULL;
	}
	error = error ?: read_inputs(*reading, &inputs, is_single ? first : "the input", result);
	if (error && error->errnum == ENOENT && optind == argc)
		error = error_advise(
			error, "Name a recording, or make one with `longpole run -- COMMAND`.");
	return error;
}
