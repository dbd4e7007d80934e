#include "capture/sources/peers/open_files.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "capture/sources/fds/fd_table.h"

/* So that no one process takes all of the time, and no host all of the memory. */
#define MOST_OF_A_PROCESS 4096
#define MOST_FILES 262144

void open_files_deinit(struct open_files *files)
{
	vector_deinit(&files->all);
	vector_deinit(&files->unread);
}

uint64_t open_file_key(struct bytes link)
{
	return text_hash(text_basename(text_without_suffix(link, " (deleted)")));
}

static void start_afresh(struct open_files *files)
{
	files->all.count = files->unread.count = 0;
	files->has_hidden = false;
	files->listed_ns = clock_ns(CLOCK_MONOTONIC);
}

void open_files_list_job(struct open_files *files, const struct descendants *descendants)
{
	AUTO(pid_list_deinit) pid_list threads = { 0 };

	start_afresh(files);
	descendants_list_roots(descendants, &files->unread);
	for (size_t i = 0; i < files->unread.count; i++) {
		threads.count = 0;
		procfs_list_threads(files->unread.items[i], &threads);
		vector_for_each(tid, &threads)
			procfs_list_children(files->unread.items[i], *tid, &files->unread);
	}
}

void open_files_list_host(struct open_files *files)
{
	start_afresh(files);
	procfs_list_processes(&files->unread);
}

static bool is_zombie(pid_t pid)
{
	struct procfs_stat stat;

	return procfs_read_stat(pid, &stat) && stat.state == 'Z' && stat.thread_count <= 1;
}

static void read_process(struct open_files *files, const struct user *user, pid_t pid)
{
	AUTO(fd_table_deinit) struct fd_table table = { 0 };

	fd_table_init(&table, user, pid);
	for (int count = 0; fd_table_next(&table); count++) {
		if (count == MOST_OF_A_PROCESS || files->all.count == MOST_FILES) {
			files->has_hidden = true;
			break;
		}
		vector_push(&files->all,
			    (struct open_file){ open_file_key(table.link), pid, table.fd });
	}
	if (table.is_denied && !files->has_hidden)
		files->has_hidden = !is_zombie(pid);
}

bool open_files_read_next(struct open_files *files, const struct fd_inspector *inspector)
{
	if (!files->unread.count || budget_left_ns(&inspector->budget) <= 0)
		return false;
	read_process(files, inspector->user, files->unread.items[--files->unread.count]);
	return true;
}
