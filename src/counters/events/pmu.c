#include "counters/events/pmu.h"

#include <dirent.h>
#include <errno.h>

#include "counters/events/names.h"

static bool pmu_read(const char *devices, struct bytes name, struct pmu *pmu, bool *is_core)
{
	struct kernel_file file;
	int64_t type =
		text_to_number(kernel_file_read(&file, "%s/%.*s/type", devices, BYTES(name)));
	struct bytes cpus = kernel_file_read(&file, "%s/%.*s/cpus", devices, BYTES(name));

	*is_core = cpus.data;
	/* One outside the cores names a CPU for each of its boxes, to be read just there. */
	if (!cpus.data)
		cpus = kernel_file_read(&file, "%s/%.*s/cpumask", devices, BYTES(name));
	*pmu = (struct pmu){ (uint32_t)type, cpus.data, cpu_set_from(cpus) };
	return is_known(type);
}

int pmu_find_core_types(const char *devices, struct pmu types[MOST_CORE_TYPES])
{
	DIR *directory = opendir(devices);
	int count = 0;

	if (!directory)
		return 0;
	for (const struct dirent *entry; count < MOST_CORE_TYPES && (entry = readdir(directory));) {
		bool is_core;

		count += pmu_read(devices, bytes_of(entry->d_name), &types[count], &is_core) &&
			 is_core;
	}
	closedir(directory);
	return count > 1 ? count : 0;
}

bool pmu_is_for_any_core(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_RAW ||
	       ((attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE) &&
		!(attr->config >> PERF_PMU_TYPE_SHIFT));
}

/* Linux 5.13, commit 55bcf6ef314a ("perf: Extend PERF_TYPE_HARDWARE and PERF_TYPE_HW_CACHE"). */
void pmu_confine(const struct pmu *pmu, struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_RAW)
		attr->type = pmu->type;
	else if (pmu_is_for_any_core(attr))
		attr->config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
}

static __u64 *config_named(struct perf_event_attr *attr, struct bytes name)
{
	if (text_equals(name, "config"))
		return &attr->config;
	if (text_equals(name, "config1"))
		return &attr->config1;
	return text_equals(name, "config2") ? &attr->config2 : NULL;
}

/* `format` is like "config:0-7,32-35": the value's bits go to those places, lowest first. */
static bool spread(struct bytes format, uint64_t value, struct perf_event_attr *attr)
{
	__u64 *config = config_named(attr, text_take_until(&format, ':'));

	for (int64_t first, last; config && take_range(&format, &first, &last);)
		for (int64_t bit = first; bit <= last && bit < 64; bit++, value >>= 1)
			*config = (*config & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
	return config && !value;
}

static bool set_term(const char *devices, struct bytes pmu, struct bytes term,
		     struct perf_event_attr *attr)
{
	struct kernel_file file;
	bool has_value = text_contains(term, "=");
	struct bytes name = text_take_until(&term, '=');
	uint64_t value = 1;

	if (has_value && text_starts_with(term, "0x")) {
		if (!text_to_hex(text_after(term, 2), &value))
			return false;
	} else if (has_value) {
		value = (uint64_t)text_to_number(term);
		if (!is_known((int64_t)value))
			return false;
	}
	if (config_named(attr, name)) {
		*config_named(attr, name) = value;
		return true;
	}
	return spread(
		kernel_file_read(&file, "%s/%.*s/format/%.*s", devices, BYTES(pmu), BYTES(name)),
		value, attr);
}

int pmu_encode(const char *devices, struct bytes name, struct bytes terms, struct pmu *pmu,
	       struct perf_event_attr *attr, struct longpole_error *error)
{
	struct kernel_file file;
	struct event_code code;
	bool is_core;

	if (!pmu_read(devices, name, pmu, &is_core))
		return advise(error,
			      fail(error, EINVAL, "this machine has no PMU \"%.*s\"", BYTES(name)),
			      "Those that it has are in %s.", devices);
	attr->type = pmu->type;
	if ((is_core || text_equals(name, "cpu")) && name_to_code(terms, &code)) {
		attr->type = code.type;
		attr->config = code.config;
		if (is_core)
			pmu_confine(pmu, attr);
		return 0;
	}
	if (kernel_file_read(&file, "%s/%.*s/events/%.*s.scale", devices, BYTES(name), BYTES(terms))
		    .data)
		return advise(error,
			      fail(error, EINVAL, "%.*s/%.*s/ has a scale, which is not applied",
				   BYTES(name), BYTES(terms)),
			      "For the raw count, give the terms in %s/%.*s/events/%.*s.", devices,
			      BYTES(name), BYTES(terms));
	struct bytes alias =
		kernel_file_read(&file, "%s/%.*s/events/%.*s", devices, BYTES(name), BYTES(terms));

	for (struct bytes rest = alias.size ? alias : terms; rest.size;) {
		struct bytes term = text_take_until(&rest, ',');

		if (!set_term(devices, name, term, attr))
			return advise(error,
				      fail(error, EINVAL,
					   "\"%.*s\" is no event or term of the PMU %.*s, or its "
					   "value does not fit",
					   BYTES(term), BYTES(name)),
				      "They are listed under %s/%.*s.", devices, BYTES(name));
	}
	return 0;
}
