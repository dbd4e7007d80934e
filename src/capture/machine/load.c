#include "capture/machine/load.h"

#include <fcntl.h>
#include <sched.h>

#include "base/clock.h"
#include "base/io/file.h"
#include "base/system/proc_stat.h"
#include "capture/machine/cgroup.h"
#include "capture/machine/fields.h"

static struct bytes read_file(const char *path, struct buffer *text)
{
	file_read_at(AT_FDCWD, path, text);
	return buffer_bytes(text);
}

static void add_cpus(struct machine_figures *figures, struct bytes stat)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return;
	figures->allowed_cpus = CPU_COUNT(&allowed);
	for (struct proc_cpu cpu; proc_stat_take_cpu(&stat, &cpu);) {
		if (!is_known(cpu.number))
			continue;
		figures->online_cpus = add_known(figures->online_cpus, 1);
		figures->idle_ns = add_known(figures->idle_ns, cpu.idle_ns);
		if (!CPU_ISSET((size_t)cpu.number, &allowed))
			continue;
		figures->busy_ns =
			add_known(figures->busy_ns, add_known(cpu.busy_ns, cpu.stolen_ns));
		figures->stolen_ns = add_known(figures->stolen_ns, cpu.stolen_ns);
	}
	figures->busy_ns = fields_gain(figures->busy_ns, clock_ns(CLOCK_PROCESS_CPUTIME_ID));
}

static struct machine_figures read_counts(struct buffer *text)
{
	struct machine_figures figures = event_of(EVENT_MACHINE, 0, TRACK_JOB).machine;

	add_cpus(&figures, read_file("/proc/stat", text));
	figures.swapped_in_bytes = fields_scale(
		fields_number(read_file("/proc/vmstat", text), "pswpin"), getpagesize());
	figures.memory_stall_ns = fields_stall_ns(read_file("/proc/pressure/memory", text));
	return figures;
}

struct machine_figures load_read(void)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct machine_figures figures = read_counts(&text);

	figures.available_bytes = fields_bytes(read_file("/proc/meminfo", &text), "MemAvailable");
	figures.sees_cgroups = cgroup_is_mounted();
	return figures;
}

struct machine_figures load_read_since(const struct machine_figures *first)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct machine_figures now = read_counts(&text), since = *first;

	since.busy_ns = fields_gain(now.busy_ns, first->busy_ns);
	since.stolen_ns = fields_gain(now.stolen_ns, first->stolen_ns);
	since.idle_ns = fields_gain(now.idle_ns, first->idle_ns);
	since.swapped_in_bytes = fields_gain(now.swapped_in_bytes, first->swapped_in_bytes);
	since.memory_stall_ns = fields_gain(now.memory_stall_ns, first->memory_stall_ns);
	/* The sums are of other CPUs now. */
	if (now.online_cpus != first->online_cpus || now.allowed_cpus != first->allowed_cpus)
		since.busy_ns = since.stolen_ns = since.idle_ns = UNKNOWN;
	return since;
}
