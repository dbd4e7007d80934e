"""What must hold of the JSON of any report, whatever the job and the machine."""

from collections import Counter


def total(rows, column):
    return sum(row[column] or 0 for row in rows)


def length(row):
    return row["end_ns"] - row["start_ns"]


def figures_of(report):
    return {key: value for key, value in report.items() if key != "source"}


def check_cpu(report):
    job, processes = report["job"], report["processes"]
    assert total(processes, "cpu_ns") + job["unattributed_cpu_ns"] == job["cpu_ns"]
    assert total(report["commands"], "cpu_ns") == total(processes, "cpu_ns")
    assert total(processes, "uncertain_cpu_ns") == job["uncertain_cpu_ns"]
    assert (job["reaped_cpu_ns"] or 0) <= job["cpu_ns"]
    assert total(report["utilisation"], "cpu_ns") <= job["cpu_ns"]
    assert not job["uncertain_cpu_ns"] or "unattributed_cpu" in report.kinds("gaps")
    assert (job["throttled_ns"] or 0) <= job["wall_ns"]
    for process in processes:
        assert 0 <= process["start_ns"] <= (process["end_ns"] or job["wall_ns"]) <= job["wall_ns"]
        for part in "cpu_before_exec_ns", "uncertain_cpu_ns", "system_ns":
            assert (process[part] or 0) <= (process["cpu_ns"] or 0)
        if process["blocked_ns"] is not None:
            assert process["blocked_ns"] <= length(process)


def check_path(report):
    wall_ns, path = report["job"]["wall_ns"], report["critical_path"]
    report.check_path_tiles()
    assert total(report["commands"], "critical_ns") == sum(
        length(segment) for segment in path if segment["process"] is not None)
    assert total(report["waits"], "total_ns") <= sum(
        length(segment) for segment in path if segment["state"] == "blocked")
    assert total(report["stages"], "critical_ns") <= wall_ns


def check_spans(report):
    job, spans = report["job"], report["spans"]
    for column, whole in ("cpu_ns", job["cpu_ns"]), ("critical_ns", job["wall_ns"]):
        inside = Counter()
        for span in spans:
            inside[span["parent"]] += span[column] or 0
        assert inside[None] <= whole
        assert all(inside[span["id"]] <= (span[column] or 0) for span in spans)
    for table in "tasks", "roles", "hosts", "modules":
        assert total(report[table], "critical_ns") <= job["wall_ns"]
        assert all(row["wall_ns"] <= min(row["total_ns"], job["wall_ns"]) for row in report[table])
    for task in report["tasks"]:
        commands = [row for row in report["task_commands"] if row["task"] == task["id"]]
        assert total(commands, "cpu_ns") <= (task["cpu_ns"] or 0)
        phases = [row for row in report["ssh_phases"] if row["task"] == task["id"]]
        assert total(phases, "total_ns") <= task["total_ns"]
    assert total(report["ssh_phases"], "total_ns") == total(report["ssh_hosts"], "total_ns")


def check_losses(report):
    job, forks = report["job"], report["forks"]
    if forks["total_waste_ns"] is not None:
        assert forks["fault_waste_ns"] <= forks["total_waste_ns"] <= job["wall_ns"]
        assert forks["total_waste_ns"] <= forks["cpu_waste_ns"] <= job["cpu_ns"]
        assert forks["parent_fork_faults"] + forks["child_fork_faults"] <= sum(
            total(report["processes"], kind) for kind in ("minor_faults", "major_faults"))
    for finding in report["findings"]:
        assert finding["wall_ns"] <= min(finding["cost_ns"], job["wall_ns"])
        assert finding["cost_ns"] <= max(job["wall_ns"], job["cpu_ns"])


def check_samples(report):
    profile = report["profile"]
    assert total(profile["events"], "samples") == profile["samples"]
    assert total(report["functions"], "self_samples") <= profile["samples"]
    assert total(report["thread_names"], "samples") == profile["samples"]
    assert total(report["command_functions"], "self_samples") <= profile["samples"]
    for row in report["functions"]:
        assert row["self_samples"] <= row["total_samples"] <= profile["samples"]
    if profile["unsampled_cpu_ns"] is not None:
        assert profile["sampled_cpu_ns"] + profile["unsampled_cpu_ns"] == report["job"]["cpu_ns"]


def check_figures(report):
    if report["forks"] and report["job"]["cpu_ns"] is not None:
        for check in check_cpu, check_path, check_spans, check_losses:
            check(report)
    if report["profile"]:
        check_samples(report)
    return report
