//! Reading and writing typed values at the specification's bit offsets.

use std::ops::Range;

use ib_umad::{Gid, Guid, Lid};

use super::wire_number;

/// A type that a field can have: an integer, `bool`, [`Lid`], [`Guid`], [`Gid`], a code of
/// [`wire_enum!`](crate::wire_enum), another layout, or an array of any of them.
pub trait Wire: Sized {
    /// The widest field that it can hold.
    const BITS: usize;
    /// Its length, if it is an array.
    #[doc(hidden)]
    const ENTRIES: Option<usize> = None;

    /// Reads `width` bits from bit `offset`, counted from the top bit of the first byte.
    fn get(bytes: &[u8], offset: usize, width: usize) -> Self;

    /// Writes those bits, and no others.
    fn put(self, bytes: &mut [u8], offset: usize, width: usize);
}

/// The bytes that hold a field, its distance from their low end, and its mask once shifted there.
#[inline]
fn locate(offset: usize, width: usize) -> (Range<usize>, usize, u64) {
    let end = (offset + width).div_ceil(8);
    (offset / 8..end, end * 8 - offset - width, u64::MAX >> (64 - width))
}

#[inline]
fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// Reads a field that spans at most eight bytes.
#[inline]
pub fn get_bits(bytes: &[u8], offset: usize, width: usize) -> u64 {
    let (range, shift, mask) = locate(offset, width);
    bytes.get(range).map_or(0, |span| big_endian(span) >> shift & mask)
}

/// Writes a field that spans at most eight bytes.
#[inline]
pub fn put_bits(bytes: &mut [u8], offset: usize, width: usize, value: u64) {
    let (range, shift, mask) = locate(offset, width);
    if let Some(span) = bytes.get_mut(range) {
        let word = big_endian(span) & !(mask << shift) | (value & mask) << shift;
        span.copy_from_slice(&word.to_be_bytes()[8 - span.len()..]);
    }
}

wire_number!(u8, 8, |n| n as u8, u64::from);
wire_number!(u16, 16, |n| n as u16, u64::from);
wire_number!(u32, 32, |n| n as u32, u64::from);
wire_number!(u64, 64, |n| n, |n| n);
wire_number!(bool, 1, |n| n != 0, u64::from);
wire_number!(Lid, 16, |n| Lid(n as u16), |lid| lid.0.into());
wire_number!(Guid, 64, Guid, |guid| guid.0);

macro_rules! wire_signed {
    ($($ty:ty),*) => {$(
        impl Wire for $ty {
            const BITS: usize = <$ty>::BITS as usize;

            fn get(bytes: &[u8], offset: usize, width: usize) -> Self {
                let unused = 64 - width;
                ((get_bits(bytes, offset, width) << unused) as i64 >> unused) as Self
            }

            fn put(self, bytes: &mut [u8], offset: usize, width: usize) {
                put_bits(bytes, offset, width, self as u64);
            }
        }
    )*};
}

wire_signed!(i8, i16, i32, i64);

/// The entries share the field's width equally, so `[u8; 16]` in 64 bits is sixteen nibbles.
impl<T: Wire, const N: usize> Wire for [T; N] {
    const BITS: usize = N * T::BITS;
    const ENTRIES: Option<usize> = Some(N);

    #[inline]
    fn get(bytes: &[u8], offset: usize, width: usize) -> Self {
        std::array::from_fn(|index| T::get(bytes, offset + index * (width / N), width / N))
    }

    #[inline]
    fn put(self, bytes: &mut [u8], offset: usize, width: usize) {
        for (index, entry) in self.into_iter().enumerate() {
            entry.put(bytes, offset + index * (width / N), width / N);
        }
    }
}

/// Reads whole bytes, in one copy.
#[inline]
pub fn get_bytes<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    bytes.get(offset / 8..).and_then(<[u8]>::first_chunk).copied().unwrap_or([0; N])
}

/// Writes whole bytes, in one copy.
#[inline]
pub fn put_bytes<const N: usize>(value: [u8; N], bytes: &mut [u8], offset: usize) {
    if let Some(span) = bytes.get_mut(offset / 8..).and_then(<[u8]>::first_chunk_mut) {
        *span = value;
    }
}

impl Wire for Gid {
    const BITS: usize = 128;

    fn get(bytes: &[u8], offset: usize, _: usize) -> Self {
        Gid(get_bytes(bytes, offset))
    }

    fn put(self, bytes: &mut [u8], offset: usize, _: usize) {
        put_bytes(self.0, bytes, offset);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bit(bytes: &[u8], index: usize) -> u64 {
        u64::from(bytes[index / 8] >> (7 - index % 8) & 1)
    }

    #[test]
    fn fields_agree_with_counting_bits_one_by_one() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let before: [u8; 16] = rng.u128(..).to_be_bytes();
            let offset = rng.usize(..64);
            let width = rng.usize(1..=64 - offset % 8);
            let field = offset..offset + width;
            let expected = field.clone().fold(0, |word, index| word << 1 | bit(&before, index));
            assert_eq!(get_bits(&before, offset, width), expected);

            let (mut after, value) = (before, rng.u64(..));
            put_bits(&mut after, offset, width, value);
            for index in 0..128 {
                let expected = match field.contains(&index) {
                    true => value >> (field.end - 1 - index) & 1,
                    false => bit(&before, index),
                };
                assert_eq!(bit(&after, index), expected);
            }
        }
    }
}
