"""What the fuzzers have found, each as the smallest input that shows it."""

from recording_format import JOB_END, JOB_START, SAMPLE, Recording


def test_a_page_of_samples_that_have_no_thread(anywhere):
    recording = Recording()
    recording.add(0, JOB_START, 0)
    recording.sample_every(1000)
    recording.add(5, SAMPLE, 0, 1, recording.stack("outer", "lonely"), 1000, True)
    recording.add(9, JOB_END, 0)
    (anywhere.directory / "in").write_bytes(recording.encode())
    anywhere.call("longpole", "report", "--html", "page.html", "in")
    assert '"lonely"' in (anywhere.directory / "page.html").read_text()
