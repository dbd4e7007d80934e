// Spends three times as long in heavy() as in light(), which are both inlined.

extern "C" {
    fn clock() -> std::os::raw::c_long;
}

#[inline(always)]
fn spin(x: u64, rounds: u64) -> u64 {
    (0..rounds).fold(x, |x, _| (x ^ x >> 7).wrapping_mul(6364136223846793005).wrapping_add(1))
}

#[inline(always)]
fn heavy(x: u64) -> u64 {
    spin(x, 3 * (50000 + x % 1024))
}

#[inline(always)]
fn light(x: u64) -> u64 {
    spin(x, 50000 + x % 1024)
}

// Its argument is the milliseconds of CPU to use.
fn main() {
    let limit: i64 = std::env::args().last().unwrap().parse().unwrap();
    let mut x = 1;
    while unsafe { clock() } / 1000 < limit {
        x = heavy(x);
        x = light(x);
    }
    println!("{}", x);
}
