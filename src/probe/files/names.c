/* What it means to look up, list, make, move or remove a name. */
#include <stdio.h>

#include "probe/files/files.h"

static bool is_followed_type(const struct file_status *status)
{
	return status->type == S_IFREG || status->type == S_IFDIR || status->type == S_IFLNK;
}

/* The size of what comes before the last part of a path. */
static size_t folder_size_of(const char *path)
{
	size_t size = string_length(path);

	while (size && path[size - 1] == '/')
		size--;
	while (size && path[size - 1] != '/')
		size--;
	return size;
}

static __attribute__((noinline)) bool status_around(struct place place, struct file_status *status)
{
	size_t size = folder_size_of(place.path);
	char folder[LONGEST_NAME];

	if (size >= sizeof(folder)) {
		files_report(USE_UNSEEN, 0);
		return false;
	}
	memcpy(folder, place.path, size);
	folder[size] = '\0';
	return status_at((struct place){ place.folder, size ? folder : NULL }, 0, status);
}

void report_folder_around(struct place place)
{
	struct file_status folder;

	if (place.path && status_around(place, &folder) &&
	    is_first_use(USE_CHANGE_ENTRIES, &folder))
		report_use(USE_CHANGE_ENTRIES, &folder, NOWHERE, 0);
}

void files_note_look_up(const struct file_status *status)
{
	if (is_followed_type(status) && files_are_followed() && may_have_changed(status) &&
	    !status->is_virtual && is_first_use(USE_LOOK_UP, status))
		report_use(USE_LOOK_UP, status, NOWHERE, 0);
}

/* This takes a call of our own, which costs as much as the job's. */
void files_note_access(struct place place)
{
	struct file_status status;

	if (files_are_followed() && status_at(place, 0, &status))
		files_note_look_up(&status);
}

/* However old the folder is, since it may be changed later. */
static void report_listing(const struct file_status *folder)
{
	if (!folder->is_virtual && is_first_use(USE_LIST, folder))
		report_use(USE_LIST, folder, NOWHERE, 0);
}

void files_note_listing(struct place place)
{
	struct file_status status;

	if (files_are_followed() && status_at(place, 0, &status))
		report_listing(&status);
}

void files_note_glob(const char *pattern)
{
	size_t folder_size = folder_size_of(pattern);
	struct file_status folder;

	if (!files_are_followed())
		return;
	for (const char *special = "*?[{~\\"; *special; special++)
		if (string_find(pattern, folder_size, (char[]){ *special, '\0' }))
			files_report(USE_UNSEEN, 0);
	if (status_around((struct place){ AT_FDCWD, pattern }, &folder))
		report_listing(&folder);
}

/* With the time at which it began, since another file can have the inode before the call ends. */
void files_note_removal(struct place place, const struct file_status *old, int64_t began_ns)
{
	if (!files_are_followed())
		return;
	if (is_followed_type(old))
		report_use(USE_REMOVE, old, place, began_ns);
	report_folder_around(place);
}

void files_note_rename(struct place from, struct place to, const struct file_status old[2],
		       unsigned int flags, int64_t began_ns)
{
	bool swaps = flags & RENAME_EXCHANGE;

	if (!files_are_followed() || !is_followed_type(&old[0]))
		return;
	if (is_followed_type(&old[1]) && old[1].file.inode != old[0].file.inode)
		report_use(swaps ? USE_MOVE : USE_REMOVE, &old[1], swaps ? from : to, began_ns);
	report_use(USE_MOVE, &old[0], to, began_ns);
	report_folder_around(from);
	report_folder_around(to);
}

void files_note_link(struct place place, int64_t began_ns)
{
	struct file_status status;

	if (!files_are_followed() || !status_at(place, AT_SYMLINK_NOFOLLOW, &status))
		return;
	report_use(USE_MOVE, &status, place, began_ns);
	report_folder_around(place);
}

void files_note_creation(struct place place)
{
	struct file_status status;

	if (!files_are_followed() || !status_at(place, AT_SYMLINK_NOFOLLOW, &status))
		return;
	status.file.flags |= WIRE_FILE_IS_NEW;
	report_use(status.type == S_IFDIR ? USE_CHANGE_ENTRIES : USE_REPLACE, &status, place, 0);
	report_folder_around(place);
}

void files_note_change(struct place place)
{
	struct file_status status;

	if (files_are_followed() && status_at(place, 0, &status) && status.type == S_IFREG)
		report_use(USE_MODIFY, &status, place, 0);
}
