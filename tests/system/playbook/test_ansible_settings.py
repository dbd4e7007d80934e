"""The callback records the settings in force, and none of their free text."""

from harness import MS

PLAYS = """
- hosts: all
  gather_facts: false
  tasks:
    - {name: Plain, raw: "true {{ hostvars[inventory_hostname].inventory_hostname }}"}
- hosts: tuned
  gather_facts: false
  serial: 1
  tasks:
    - meta: flush_handlers
    - name: Keywords
      debug: {msg: "{{ lookup('pipe', 'sleep 0.3') }}{{ hostvars.plain.inventory_hostname }}"}
      loop: [1]
      until: true
      delay: 2
      throttle: 7
      run_once: "{{ true }}"
      delegate_to: plain
      any_errors_fatal: true
"""


def attributes(span):
    return dict(item.split("=") for item in span["attributes"])


def test_settings(ansible, hosts):
    hosts.add("plain")
    hosts.add("tuned", variables="ansible_pipelining=false "
                                 "ansible_ssh_args='-o ControlMaster=no -o ControlPersist=9'")
    ansible.shell.write("ansible.cfg", "[defaults]\ngathering = smart\n")
    ansible.shell.write("site.yml", PLAYS)
    report = ansible.record_command(*ansible.command(hosts, "-f", "5"))

    first, second = map(attributes, report.spans("play"))
    assert first == {"forks_from": "command_line", "gathering": "smart", "gathering_from": "file",
                     "fact_cache": "memory", "fact_cache_from": "default", "gather_facts": "0"}
    assert second == {**first, "serial": "1", "meta": "1", "hostvars": "1"}

    plain, tuned = map(attributes, report.spans(name="Plain"))
    assert plain.items() >= {
        "connection": "ssh", "become": "0", "pipelining": "1", "pipelining_from": "environment",
        "can_pipeline": "1", "multiplexing": "1", "ssh_args_from": "default"}.items()
    assert tuned.items() >= {"pipelining": "0", "pipelining_from": "variable",
                             "multiplexing": "0", "ssh_args_from": "variable"}.items()

    keywords = attributes(report.span("Keywords"))
    assert keywords.items() >= {
        "loop": "1", "until": "1", "retries": "3", "delay": "2", "throttle": "7",
        "run_once": "template", "delegate_to": "1", "any_errors_fatal": "1"}.items()
    assert not {"loop", "until", "retries", "throttle", "run_once", "async"} & plain.keys()
    assert int(keywords["templating_ns"]) >= 300 * MS
