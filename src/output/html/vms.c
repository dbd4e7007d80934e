/* What the page's timeline draws for virtual machines: each owner's slices on each physical CPU. */
#include "output/html/sections.h"

#define MOST_SLICES 40000
#define MOST_STRETCHES 4096
/* Slices that are made up from readings say nothing of the order within one. */
#define POLLED_GRAIN (200 * MILLISECOND)

static void add_slices(struct html_data *data, const struct report *report)
{
	const struct vms *vms = report->vms;
	AUTO(spill_reader_deinit) struct spill_reader reader = spill_read(&vms->slices);

	for (struct vm_slice slice; vms_next_slice(vms, &reader, &slice);) {
		const struct vm_thread *thread = &vms->threads.items[slice.thread];

		ADD_ROW(&data->sink, cell_id(slice.cpu),
			cell_text(report, vms->owners.items[thread->owner].name),
			cell_number(slice.start), cell_number(slice.end), cell_number(UNKNOWN),
			cell_number(thread->tid));
	}
}

/* The time that each share had in each of `width` stretches of `grain_ns`. */
static int64_t *sum_stretches(const struct vms *vms, size_t width, int64_t grain_ns)
{
	AUTO(spill_reader_deinit) struct spill_reader reader = spill_read(&vms->slices);
	int64_t *ns = xcalloc(vms->shares.count * width, sizeof(*ns));

	for (struct vm_slice slice; vms_next_slice(vms, &reader, &slice);) {
		uint32_t share =
			vms_find_share(vms, slice.cpu, vms->threads.items[slice.thread].owner);

		for (int64_t at = slice.start, step; share != NO_ID && at < slice.end; at += step) {
			step = min64(slice.end - at, grain_ns - at % grain_ns);
			ns[share * width + (size_t)(at / grain_ns)] += step;
		}
	}
	return ns;
}

/* Returns their length. */
static int64_t add_stretches(struct html_data *data, const struct report *report)
{
	const struct vms *vms = report->vms;
	int64_t wall_ns = report->job.wall_ns;
	int64_t width = clamp64(MOST_SLICES / (int64_t)vms->shares.count, 1, MOST_STRETCHES);

	if (vms->is_polled)
		width = clamp64(wall_ns / POLLED_GRAIN, 1, width);
	int64_t grain_ns = add_known(wall_ns / width, 1);
	AUTO_FREE int64_t *ns = sum_stretches(vms, (size_t)width, grain_ns);

	for (int64_t i = 0; i < (int64_t)vms->shares.count * width; i++) {
		const struct vm_share *share = &vms->shares.items[i / width];
		int64_t start_ns = scale64(i % width, grain_ns, 1);

		if (ns[i])
			ADD_ROW(&data->sink, cell_id(share->cpu),
				cell_text(report, vms->owners.items[share->owner].name),
				cell_number(start_ns),
				cell_number(min64(add_known(start_ns, grain_ns), wall_ns)),
				cell_number(ns[i]), cell_number(UNKNOWN));
	}
	return grain_ns;
}

void html_add_vms(struct html_data *data, const struct report *report)
{
	const struct vms *vms = report->vms;

	if (!vms || !vms->slice_count)
		return;
	/* `ns` is null for one slice, and for a stretch says how much of it the owner had. */
	html_data_begin(data, "turns", COLUMNS("cpu", "owner", "start_ns", "end_ns", "ns", "tid"));
	if (vms->is_polled)
		add_stretches(data, report);
	else if (vms->slice_count <= MOST_SLICES)
		add_slices(data, report);
	else
		html_data_note_merge(
			data,
			"The %s turns on CPUs are added up in stretches of %s. The trace "
			"exports have each one.",
			format_count(vms->slice_count).text,
			format_duration(add_stretches(data, report)).text);
}
