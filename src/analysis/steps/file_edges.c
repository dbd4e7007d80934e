/* A step depends on those that wrote what it read, or made what it looked for. */
#include "analysis/steps/passes.h"

/* A reader of a file with more writers waits for the earlier ones by a barrier, and not by edges.
 */
#define MOST_WRITERS 64

struct write {
	int64_t time_ns;
	step_id step;	  /* NO_ID for a folder that no step made */
	uint32_t earlier; /* of the same contents, or NO_ID */
	bool is_of_folder;
};

struct sweep {
	struct steps *steps;
	struct write *writes; /* there is room for one for each access */
	uint32_t write_count;
	uint32_t *latest_writes; /* by file */
};

static struct dependency edge_between(const struct steps *steps, const struct write *write,
				      struct dependency edge)
{
	const struct step *writer = steps_at(steps, edge.from), *reader = steps_at(steps, edge.to);
	const struct step *outer_writer = steps_at(steps, edge.outer_from);

	if (outer_writer->end_ns <= steps_at(steps, edge.outer_to)->start_ns) {
		edge.met_ns = outer_writer->end_ns;
		return edge;
	}
	edge.outer_from = edge.from;
	edge.outer_to = edge.to;
	/* Cargo starts a crate once the metadata of another is written, while that is still
	 * compiling. */
	if (writer->end_ns <= reader->start_ns)
		edge.met_ns = writer->end_ns;
	else if (write->time_ns < reader->start_ns)
		edge.met_ns = write->time_ns;
	return edge;
}

static void add_read(struct sweep *sweep, const struct file_access *access, step_id reader)
{
	struct steps *steps = sweep->steps;
	uint32_t at = sweep->latest_writes[access->file];

	for (int count = 0; at != NO_ID && count <= MOST_WRITERS; count++) {
		const struct write *write = &sweep->writes[at];
		struct dependency edge = { write->step,	   reader,
					   write->step,	   reader,
					   UNKNOWN,	   file_log_path(&steps->files, access),
					   DEPENDENCY_FILE };

		at = write->earlier;
		if (write->is_of_folder || !steps_lift(steps, &edge.outer_from, &edge.outer_to))
			continue;
		struct step *outer = steps_at(steps, edge.outer_to);

		outer->has_inputs = steps_at(steps, reader)->has_inputs = true;
		if (count == MOST_WRITERS)
			outer->barrier_ns = outer->start_ns;
		vector_push(&steps->dependencies, edge_between(steps, write, edge));
	}
}

/*
 * A stamp or a folder passes no data, and a scheduler with no idle slot shows no wait for it. Where
 * a step makes a folder on its way to an output, any other would have made it too.
 */
static void add_look_up(struct sweep *sweep, const struct file_access *access, step_id seeker)
{
	struct steps *steps = sweep->steps;
	uint32_t at = sweep->latest_writes[access->file];

	if (at == NO_ID || sweep->writes[at].step == NO_ID)
		return;
	const struct write *write = &sweep->writes[at];
	struct dependency edge = { write->step,	      seeker,
				   write->step,	      seeker,
				   UNKNOWN,	      file_log_path(&steps->files, access),
				   DEPENDENCY_LOOK_UP };

	if (write->earlier != NO_ID ||
	    (write->is_of_folder && steps_at(steps, write->step)->has_outputs) ||
	    !steps_lift(steps, &edge.outer_from, &edge.outer_to))
		return;
	const struct step *waiter = steps_at(steps, edge.outer_to);

	edge.met_ns = steps_at(steps, edge.outer_from)->end_ns;
	if (edge.met_ns <= waiter->start_ns &&
	    group_hides_prerequisites(step_group_of(steps, waiter)))
		vector_push(&steps->dependencies, edge);
}

/* Only a folder that the job made is ever looked up, and its first change is its making. */
static void add_folder(struct sweep *sweep, const struct file_access *access, step_id maker)
{
	if (sweep->latest_writes[access->file] != NO_ID)
		return;
	sweep->writes[sweep->write_count] = (struct write){ access->time_ns, maker, NO_ID, true };
	sweep->latest_writes[access->file] = sweep->write_count++;
}

static void add_write(struct sweep *sweep, const struct file_access *access, step_id writer)
{
	uint32_t *latest = &sweep->latest_writes[access->file];

	if (*latest == NO_ID || sweep->writes[*latest].step != writer ||
	    sweep->writes[*latest].is_of_folder) {
		sweep->writes[sweep->write_count] =
			(struct write){ .step = writer, .earlier = *latest };
		*latest = sweep->write_count++;
	}
	sweep->writes[*latest].time_ns = access->time_ns;
	steps_at(sweep->steps, writer)->has_outputs = true;
}

void steps_add_file_edges(struct steps *steps)
{
	AUTO_FREE uint32_t *latest_writes = ids_create(steps->files.files.count);
	AUTO_FREE struct write *writes = xcalloc(steps->files.accesses.count, sizeof(*writes));
	struct sweep sweep = { steps, writes, .latest_writes = latest_writes };

	vector_for_each(access, &steps->files.accesses) {
		step_id step = steps->by_process[access->process];

		if (access->use == USE_REPLACE)
			latest_writes[access->file] = NO_ID;
		if (step != NO_ID && (access->use == USE_READ || access->use == USE_MOVE))
			add_read(&sweep, access, step);
		if (step != NO_ID && access->use == USE_LOOK_UP)
			add_look_up(&sweep, access, step);
		if (access->use == USE_CHANGE_ENTRIES)
			add_folder(&sweep, access, step);
		if (step != NO_ID && use_writes(access->use))
			add_write(&sweep, access, step);
	}
}
