"""Speed and memory, measured against the targets in docs/reference/performance.md."""
