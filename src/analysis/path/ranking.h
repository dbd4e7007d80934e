/* Programs grouped and ranked: by command, and by label along the critical path. */
#pragma once

#include "analysis/path/path.h"

struct command {
	string_id name;
	int64_t count;	    /* of runs, which is never 0 */
	int64_t copy_count; /* forks of those that made no exec */
	int64_t cpu_ns;	    /* with that of all forks, until any exec */
	int64_t critical_ns;
	int64_t peak_rss_bytes;
};

/* The time on the critical path of all the programs with one label, or slices with one name. */
struct path_row {
	string_id label;       /* NO_ID for time of which nothing is known */
	int64_t process_count; /* of runs, and so without forks that carried one on */
	int64_t total_ns;
	struct split split;
	int64_t daemon_ns; /* the part in processes that --also joined */
};

void path_row_add_segment(struct path_row *row, const struct segment *segment);
/* For qsort(). */
int path_row_by_falling_length(const void *left, const void *right);

struct ranking {
	VECTOR(struct command) commands;   /* most CPU first */
	VECTOR(struct path_row) path_rows; /* longest first */
	struct path_row whole_path;
	int64_t inferred_ns;
	int64_t local_queued_ns; /* the part of its queueing that was for this machine's cores */
};

/* Also gives every process and program its label and command. */
void ranking_init(struct ranking *ranking, struct tree *tree);
void ranking_deinit(struct ranking *ranking);

/* Fills in the path's rows, and each command's time on the path. */
void ranking_add_path(struct ranking *ranking, const struct tree *tree, const struct spill *path);
