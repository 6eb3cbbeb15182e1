//! Times the copies in and out of shared memory, beside `memcpy` between the same sizes.
//!
//! The two take turns, and each figure is the best of many short runs, so other load matters little.

#[path = "../tests/stand_in/sys/mod.rs"]
mod provider;

use std::hint::black_box;
use std::time::Instant;

use ib_verbs::Access;

const RUNS: usize = 200;
const BYTES_IN_A_RUN: usize = 4 << 20;

fn gigabytes_a_second(len: usize, mut copy: impl FnMut()) -> f64 {
    let (start, count) = (Instant::now(), BYTES_IN_A_RUN / len);
    (0..count).for_each(|_| copy());
    (count * len) as f64 / start.elapsed().as_nanos() as f64
}

fn main() -> ib_verbs::Result<()> {
    if !std::env::args().any(|arg| arg == "--bench") {
        return Ok(());
    }
    let pd = ib_verbs::devices()?[0].open()?.create_pd()?;
    println!("| Bytes | `memcpy`, GB/s | `write` | `read` |\n|--:|--:|--:|--:|");
    for len in [64, 256, 1 << 10, 4 << 10, 64 << 10, 1 << 20] {
        let (shared, mut plain) = (pd.share(len, Access::empty())?, pd.buffer(len)?);
        let (mut bytes, mut best) = (vec![1; len], [0.0f64; 3]);
        for _ in 0..RUNS {
            let rates = [
                gigabytes_a_second(len, || {
                    black_box(&mut plain).copy_from_slice(black_box(&bytes))
                }),
                gigabytes_a_second(len, || shared.write(0, black_box(&bytes)).unwrap()),
                gigabytes_a_second(len, || shared.read(0, black_box(&mut bytes)).unwrap()),
            ];
            best = std::array::from_fn(|side| best[side].max(rates[side]));
        }
        let [memcpy, write, read] = best;
        println!(
            "| {len} | {memcpy:.0} | {:.0}% | {:.0}% |",
            100.0 * write / memcpy,
            100.0 * read / memcpy
        );
    }
    Ok(())
}
