// What Ansible itself cost.
import { table } from "../data.js";
import { card, definitions } from "../dom.js";
import { formatDuration } from "../format.js";

export function playbookSection() {
  const [costs] = table("playbook");
  const isWhole = !table("job")[0].selection;
  return costs ? card("ansible", "Ansible", [], definitions("figures", [
    isWhole && ["start-up", formatDuration(costs.startup_ns)],
    isWhole && ["CPU in the controller", formatDuration(costs.controller_cpu_ns)],
    [isWhole ? "in workers" : "CPU in workers", formatDuration(costs.worker_cpu_ns)],
    ["in their commands", formatDuration(costs.command_cpu_ns)],
    isWhole && ["shared, in no task", formatDuration(costs.shared_cpu_ns)],
    ["hosts waited for a fork", formatDuration(costs.slot_wait_ns)],
    ["and for other hosts", formatDuration(costs.host_wait_ns)],
  ])) : null;
}
