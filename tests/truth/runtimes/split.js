// Spends three quarters of its time in heavy() and a quarter in light(), for some seconds.

// The same code twice, so that neither is merely the caller of a third function.
function heavy(x, steps) {
    for (let i = 0; i < steps; i++) x = ((x << 5) - x + (x >> 13)) | 0;
    return x;
}

function light(x, steps) {
    for (let i = 0; i < steps; i++) x = ((x << 5) - x + (x >> 13)) | 0;
    return x;
}

function both(x, steps) {
    return light(heavy(x, 3 * steps), steps);
}

const end = Date.now() + 1000 * process.argv[2];
for (let x = 1; Date.now() < end; ) x = both(x | 1, 5000 + (x & 1023));
