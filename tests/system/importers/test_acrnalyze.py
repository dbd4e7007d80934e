"""The CSV of ACRN's acrnalyze.py, from `export` and from the verb that stands in for it."""


import pytest
from acrn_traces import (
    DETAIL,
    ENTRY,
    EXIT,
    HLT,
    INTERRUPT,
    UNHANDLED,
    record,
    save,
    switch,
    turns,
)

USAGE_HEADERS = ("Total run time(tsc cycles),Total run time(sec),Freq(MHz)",
                 "PCPU ID,VM_ID,Time Consumed/sec,Time Consumed(tsc cycles),CPU Usage%")


def test_the_csv_of_cpu_usage(anywhere):
    name = save(anywhere, turns(("vm1", 10**9), ("vm17", 2 * 10**9), ("idle", 10**9)))
    result = anywhere.call("longpole", "export", "--format=acrn-csv", "-o", "out", "--tsc-mhz=1900",
                           name)
    assert result.stderr == ""
    assert (anywhere.directory / "out").read_bytes().decode().split("\r\n") == [
        USAGE_HEADERS[0], "4000000000,2.11,1900", USAGE_HEADERS[1], "0,0,0.00,0,0.00",
        "0,1,0.53,1000000000,25.00", *(f"0,{vm},0.00,0,0.00" for vm in range(2, 16)),
        "0,17,1.05,2000000000,50.00", "0,Idle,0.53,1000000000,25.00", ""]


def test_the_csv_warns_of_time_that_it_has_no_row_for(anywhere):
    save(anywhere, turns(("vm1", 100), ("kthr", 300)), "capture/0")
    save(anywhere, turns(("vm0", 500), cpu=1), "capture/1")
    result = anywhere.call("longpole", "export", "--format=acrn-csv", "capture")
    assert "CPU 0: 300 cycles (75.00%) are those of the thread kthr" in result.stderr
    assert "CPU 1: 500 cycles (100.00%) are unknown" in result.stderr
    assert result.stdout.count(USAGE_HEADERS[0]) == 2 and "\n500,0.00,1881.6\n" in result.stdout


def test_acrnalyze_appends_each_layout_in_the_order_asked(anywhere):
    ms = 10**6
    name = save(anywhere, [
        record(0, ENTRY), record(100 * ms, EXIT, HLT), switch(101 * ms, "vm0", "idle"),
        switch(400 * ms, "idle", "vm0"), record(401 * ms, ENTRY),
        record(500 * ms, EXIT, INTERRUPT), record(501 * ms, DETAIL + INTERRUPT, 0xef),
        record(510 * ms, ENTRY), record(595 * ms, EXIT, 0x3d), record(596 * ms, UNHANDLED, 0x3d),
        record(600 * ms, ENTRY), record(1000 * ms, 1)])
    anywhere.call("sh", "-c", "printf 'earlier\r\n' >out.csv")
    text = anywhere.call("longpole", "acrnalyze", f"--ifile={name}", "--ofile", "out", "-f", "1000",
                         "--irq", "--vm_exit", "--cpu_usage").stdout
    assert text.index("vector 0xef") < text.index("HLT") < text.index("29.90%")
    lines = (anywhere.directory / "out.csv").read_bytes().decode().split("\r\n")
    assert lines[:8] == [
        "earlier", "Vector,NR_Exit,NR_Exit/Sec", "0x000000ef,1,1.00",
        "Run time(cycles),Run time(Sec),Freq(MHz)", "500000000,0.500,1000",
        "Exit_Reason,NR_Exit,NR_Exit/Sec,Time Consumed(cycles),Time Percentage",
        "VMEXIT_EXCEPTION_OR_NMI,0,0.00,0,0.00", "VMEXIT_EXTERNAL_INTERRUPT,1,2.00,10000000,2.00"]
    assert lines[21:27] == [
        "VMEXIT_APICV_VIRT_EOI,0,0.00,0,0.00", "VMEXIT_UNHANDLED,1,2.00,5000000,1.00",
        "VMEXIT_HLT,1,2.00,2000000,0.40", "Total,3,6.00,17000000,3.40", USAGE_HEADERS[0],
        "1000000000,1.00,1000"]


@pytest.mark.parametrize("words, status, message", [
    ("-i trace --irq", 2, "-o NAME"),
    ("-i trace -o out", 2, "--cpu_usage"),
    ("-i absent -o out --irq", 1, "cannot open absent"),
    ("-i trace -o absent/out --irq", 1, "cannot write absent/out.csv"),
])
def test_mistakes_with_acrnalyze(anywhere, words, status, message):
    save(anywhere, turns(("vm0", 500)))
    assert message in anywhere.call("longpole", "acrnalyze", *words.split(), status=status).stderr
