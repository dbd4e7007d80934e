// Spends some CPU time in each kind of frame that V8 has. It needs the flags in test_node.py.
const { Worker, isMainThread } = require("worker_threads");
const vm = require("vm");

function spin(work, ms = 4) {
    const now = () => process.cpuUsage().user + process.cpuUsage().system;
    for (const end = now() + 1000 * ms; now() < end; ) work();
}

function interpreted() { let x = 0; for (let i = 0; i < 2e4; i++) x ^= i; return x; }
function baseline() { let x = 0; for (let i = 0; i < 1e5; i++) x ^= i; return x; }
function inlined(n) { let x = 1; for (let i = 0; i < n; i++) x = (x << 5) - x + i | 0; return x; }
function optimised(n = 3e5) { return inlined(n) + 1; }
function 名前() { JSON.parse("1", function reviver() { interpreted(); }); }
function recurse(depth) { return depth ? recurse(depth - 1) + 1 : interpreted(); }
function nap() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500); }
const library = {};
library.match = function () { return /(a+)+b/.test("a".repeat(15)); };
// (func (export "f") (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) 1)))))
const wasm = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(
    "0061736d0100000001050160017f0003020100070501016600000a10010e000340200041016b22000d000b0b",
    "hex"))).exports.f;
function callWasm() { wasm(1e6); }
const named = (filename, name) => vm.runInThisContext(
    `(function ${name}() { for (let i = 0; i < 2e4; i++); })`, { filename });

function main() {
    %NeverOptimizeFunction(interpreted);
    %NeverOptimizeFunction(baseline);
    %CompileBaseline(baseline);
    %PrepareFunctionForOptimization(inlined);
    %PrepareFunctionForOptimization(optimised);
    optimised(10);
    %OptimizeFunctionOnNextCall(optimised);
    const kinds = [interpreted, baseline, optimised, 名前, library.match, callWasm,
                   () => recurse(900), named(`data:,${process.env.API_TOKEN}`, "fromData"),
                   named(`/${process.env.API_TOKEN}.js`, "fromFile")];
    // In turns, so that a stall of the recorder loses no kind. Each drops a script for the next.
    for (let turn = 0; turn < 6; turn++) {
        kinds.forEach((work) => spin(work));
        process.title = `turn${turn}`;
        spin((0, eval)(`(function turn${turn}() { for (let i = 0; i < 2e4; i++); })`));
        gc();
    }
    nap();
    new Worker(__filename);
}

if (isMainThread) main();
else spin(function inWorker() { interpreted(); }, 50);
