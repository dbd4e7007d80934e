"""What the callback records for the findings about loops, polling and facts."""

GATHER = "- {setup: {gather_subset: ['!all', '!min', platform]}}\n"


def attributes(report, name):
    [span] = report.spans(name=name)
    return dict(item.split("=", 1) for item in span["attributes"])


def test_loops_waits_and_facts_that_nothing_reads(ansible):
    report = ansible.record(GATHER + """
- {name: One, debug: {msg: "{{ item }}"}, loop: [a, b]}
- {name: Short, debug: "msg={{ each }} verbosity=0", loop: [a], loop_control: {loop_var: each}}
- {name: Two, debug: {msg: x, verbosity: "{{ item }}"}, loop: [0], when: item == 0}
- {name: Timed, command: "sleep {{ item }}", loop: [0.01, 0.02], loop_control: {pause: 0.01}}
- {name: Await, wait_for: {path: /, sleep: "{{ 3 + 4 }}"}}
- {name: Retry, debug: , until: true, retries: "{{ 2 * 3 }}", delay: "{{ 4 * 2 }}"}
""")
    assert [attributes(report, name)["item_option"] for name in ("One", "Short", "Two")] == [
        "msg", "msg", "0"]
    assert int(attributes(report, "Timed")["work_ns"]) >= 30_000_000
    assert attributes(report, "Timed")["loop_pause"] == "1"
    assert attributes(report, "Await").items() >= {"sleep": "7", "first_sleep": "0"}.items()
    assert attributes(report, "Retry").items() >= {"retries": "6", "delay": "8"}.items()
    assert attributes(report, "site.yml").keys() & {"facts_read", "facts_unnamed"} == {
        "facts_unnamed"}


def test_a_fact_is_used_by_a_template_and_by_a_task_that_did_not_run(ansible):
    ansible.shell.write("motd.j2", "{{ ansible_system }}")
    report = ansible.record(GATHER + """
- {debug: {var: ansible_machine}, tags: [never]}
- {template: {src: motd.j2, dest: motd}}
""")
    assert attributes(report, "site.yml").keys() & {"facts_read", "facts_unnamed"} == {"facts_read"}
