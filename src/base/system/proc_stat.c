#include "base/system/proc_stat.h"

#include "base/bytes.h"
#include "base/units.h"

int64_t proc_ticks_to_ns(int64_t ticks)
{
	return is_known(ticks) ? scale64(ticks, SECOND, sysconf(_SC_CLK_TCK)) : UNKNOWN;
}

static int64_t take_number(struct bytes *line)
{
	return text_to_number(text_take_until(line, ' '));
}

bool proc_stat_parse(struct bytes text, struct proc_stat *stat)
{
	/* The name may hold any byte, brackets and spaces too. */
	const char *open = memchr(text.data, '(', text.size);
	const char *close = memrchr(text.data, ')', text.size);
	int64_t *field = stat->field;

	if (!open || !close || close < open ||
	    (size_t)(close - text.data) + sizeof(") S") > text.size)
		return false;
	struct bytes rest = text_after(text, (size_t)(close - text.data) + strlen(") S "));

	rest = text_take_until(&rest, '\n');
	stat->name = (struct bytes){ open + 1, (size_t)(close - open - 1) };
	stat->state = close[2];
	for (int i = PROC_STAT_PPID; i < PROC_STAT_END; i++)
		field[i] = take_number(&rest);
	stat->cpu_ns = proc_ticks_to_ns(add_known(field[PROC_STAT_UTIME], field[PROC_STAT_STIME]));
	stat->children_cpu_ns =
		proc_ticks_to_ns(add_known(field[PROC_STAT_CUTIME], field[PROC_STAT_CSTIME]));
	return true;
}

struct schedstat proc_schedstat_parse(struct bytes text)
{
	struct bytes line = text_take_until(&text, '\n');
	int64_t cpu_ns = take_number(&line);
	int64_t runqueue_ns = take_number(&line);
	int64_t arrivals = take_number(&line);

	if (!is_known(cpu_ns) || !is_known(runqueue_ns) || !is_known(arrivals))
		return (struct schedstat){ 0 };
	return (struct schedstat){ cpu_ns, runqueue_ns, arrivals };
}

bool proc_stat_take_cpu(struct bytes *text, struct proc_cpu *cpu)
{
	/* user, nice, system, idle, iowait, irq and softirq */
	static const bool is_idle[] = { false, false, false, true, true, false, false };
	struct bytes line = text_take_until(text, '\n');
	int64_t busy = UNKNOWN, idle = UNKNOWN;

	if (!text_starts_with(line, "cpu"))
		return false;
	line = text_after(line, strlen("cpu"));
	cpu->number = take_number(&line);
	if (text_starts_with(line, " "))
		line = text_after(line, 1);
	for (size_t i = 0; i < ARRAY_SIZE(is_idle); i++) {
		int64_t *sum = is_idle[i] ? &idle : &busy;

		*sum = add_known(*sum, take_number(&line));
	}
	cpu->busy_ns = proc_ticks_to_ns(busy);
	cpu->idle_ns = proc_ticks_to_ns(idle);
	cpu->stolen_ns = proc_ticks_to_ns(take_number(&line));
	return true;
}
