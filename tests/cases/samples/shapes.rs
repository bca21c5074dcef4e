// Hot calls through `dyn`, and generic functions with two instances each: `total` is called by
// name, and `mix` only through pointers.
use std::hint::black_box;

trait Shape {
    fn area(&self, scale: u64) -> u64;
}
struct Square;
struct Circle;

#[inline(always)]
fn spin(turns: u64, step: u64) -> u64 {
    let (mut sum, mut turn) = (0u64, 0);
    while turn < turns {
        sum = black_box(sum.wrapping_mul(step) ^ turn);
        turn += 1;
    }
    sum
}

impl Shape for Square {
    fn area(&self, scale: u64) -> u64 {
        spin(scale, 3)
    }
}

impl Shape for Circle {
    fn area(&self, scale: u64) -> u64 {
        spin(scale, 5)
    }
}

#[inline(never)]
fn total<const STEP: u64>(shape: &dyn Shape, scale: u64) -> u64 {
    let area = shape.area(scale);
    area ^ spin(scale, STEP)
}

#[inline(never)]
fn mix<const STEP: u64>(scale: u64) -> u64 {
    spin(scale, STEP)
}

pub fn main() {
    let mixers: [fn(u64) -> u64; 2] = black_box([mix::<13>, mix::<17>]);
    for round in 0..100_000 {
        black_box(total::<7>(black_box(&Square), black_box(200)));
        black_box(total::<11>(black_box(&Circle), black_box(100)));
        black_box(mixers[round % 2](black_box(100)));
    }
}
