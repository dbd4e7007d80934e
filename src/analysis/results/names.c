/* Names the tests that are packages or files, and those that no log told of. */
#include "analysis/process/programs.h"
#include "analysis/results/results.h"
#include "base/bytes.h"
#include "base/path.h"

/* `go test` runs NAME.test in the package's folder, and takes that folder as an argument. */
static void append_package(struct buffer *name, const struct tree *tree,
			   const struct process *process, struct bytes runner_folder)
{
	struct bytes folder = strings_get(tree->strings, process->cwd);
	struct bytes below = path_below(runner_folder, folder);
	struct bytes argv = strings_get(tree->strings, process->argv);
	struct bytes program = argv.size ? text_basename(text_take_until(&argv, '\0'))
					 : strings_get(tree->strings, process->name);

	if (below.size < folder.size)
		buffer_printf(name, "./%.*s", BYTES(below));
	else if (text_ends_with(program, ".test"))
		buffer_append(name, program.data, text_without_suffix(program, ".test").size);
}

static string_id name_of(const struct span *test, struct tree *tree, struct buffer *name)
{
	struct bytes unit = attribute_find(buffer_bytes(&test->attributes), "unit");
	struct bytes folder = strings_get(tree->strings, tree->processes.items[test->owner].cwd);
	struct bytes file = path_below(folder, strings_get(tree->strings, test->texts[TEXT_PATH]));

	name->size = 0;
	buffer_append(name, file.data, file.size);
	if (text_equals(unit, "package") && test->worker != NO_ID)
		append_package(name, tree, &tree->processes.items[test->worker], folder);
	if (name->size)
		return strings_intern(tree->strings, buffer_bytes(name));
	return test->worker == NO_ID ? NO_ID : programs_main_of(tree, test->worker).label;
}

void results_name_tests(struct spans *spans, struct tree *tree)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };

	vector_for_each(span, &spans->all)
		if (span->texts[TEXT_NAME] == NO_ID &&
		    attribute_find(buffer_bytes(&span->attributes), "runner").size)
			span->label = span->texts[TEXT_NAME] = name_of(span, tree, &name);
}
