"""What the fuzzers have found, each as the smallest input that shows it."""

from windows import FRAME, JOB_END, JOB_START, SAMPLE, SAMPLED, STACK, encode


def test_a_page_of_samples_that_have_no_thread(anywhere):
    (anywhere.directory / "in").write_bytes(encode([
        (0, JOB_START, 0, [], b""), (0, SAMPLED, 0, [1, 1000, 1, 0], b"cpu-clock"),
        (0, FRAME, 0, [1, 1], b"outer\0\0"), (0, STACK, 0, [1, 0, 1], b""),
        (0, FRAME, 0, [2, 1], b"lonely\0\0"), (0, STACK, 0, [2, 1, 2], b""),
        (5, SAMPLE, 0, [1, 2, 1000, 1], b""), (9, JOB_END, 0, [], b"")]))
    anywhere.call("longpole", "report", "--html", "page.html", "in")
    assert '"lonely"' in (anywhere.directory / "page.html").read_text()
