#include "import/acrn/files.h"

#include <dirent.h>

#include "base/bytes.h"
#include "import/acrn/record.h"

int64_t acrn_cpu_named(const char *name)
{
	struct bytes suffix = bytes_of(name);
	int64_t cpu = text_to_number(text_take_until(&suffix, '.'));

	return cpu < ACRN_CPU_LIMIT && (!suffix.size || text_is_one_of(suffix, "gz zst")) ? cpu
											  : UNKNOWN;
}

static int by_cpu(const void *left, const void *right)
{
	const struct acrn_file *a = left, *b = right;

	return compare64(a->cpu, b->cpu) ?: strcmp(a->path, b->path);
}

acrn_file_list acrn_list_folder(const char *path)
{
	acrn_file_list files = { 0 };
	DIR *folder = opendir(path);
	size_t kept = 0;

	if (!folder)
		return files;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		int64_t cpu = acrn_cpu_named(entry->d_name);

		if (is_known(cpu) && entry->d_type != DT_DIR)
			vector_push(&files, (struct acrn_file){
						    xasprintf("%s/%s", path, entry->d_name), cpu });
	}
	closedir(folder);
	vector_sort(&files, by_cpu);
	/* A compressed copy may lie beside its original. */
	vector_for_each(file, &files) {
		if (kept && files.items[kept - 1].cpu == file->cpu)
			free(file->path);
		else
			files.items[kept++] = *file;
	}
	files.count = kept;
	return files;
}

void acrn_file_list_deinit(acrn_file_list *files)
{
	vector_for_each(file, files)
		free(file->path);
	vector_deinit(files);
}
