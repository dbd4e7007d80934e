#include "base/io/folder.h"

#include <sys/stat.h>

bool folder_exists(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISDIR(status.st_mode);
}

bool folder_has(const char *path, bool (*test)(const struct dirent *entry))
{
	DIR *folder = opendir(path);
	bool has_one = false;

	if (!folder)
		return false;
	for (const struct dirent *entry; !has_one && (entry = readdir(folder));)
		has_one = test(entry);
	closedir(folder);
	return has_one;
}
