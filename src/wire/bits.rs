//! Big-endian bit fields, numbered as the InfiniBand specification numbers them.
//!
//! Bits past the end of the buffer read as zero and ignore writes, so no reply is short enough to
//! cause a panic.

/// The bytes that hold a field, and how many bits of the last one follow it.
#[inline]
fn span(offset: usize, width: usize) -> (std::ops::Range<usize>, usize) {
    let end = (offset + width).div_ceil(8);
    (offset / 8..end, end * 8 - offset - width)
}

#[inline]
fn load(bytes: &[u8], range: std::ops::Range<usize>) -> u128 {
    range.fold(0, |word, at| word << 8 | u128::from(bytes.get(at).copied().unwrap_or(0)))
}

/// Reads a field of at most 64 bits.
#[inline]
pub fn read(bytes: &[u8], offset: usize, width: usize) -> u64 {
    let (range, trailing) = span(offset, width);
    (load(bytes, range) >> trailing & ((1 << width) - 1)) as u64
}

/// Writes the low `width` bits of `value`, and leaves the neighbouring bits alone.
#[inline]
pub fn write(bytes: &mut [u8], offset: usize, width: usize, value: u64) {
    let (range, trailing) = span(offset, width);
    let mask = ((1_u128 << width) - 1) << trailing;
    let mut word = load(bytes, range.clone()) & !mask | u128::from(value) << trailing & mask;
    for at in range.rev() {
        if let Some(byte) = bytes.get_mut(at) {
            *byte = word as u8;
        }
        word >>= 8;
    }
}

/// The bytes of a byte-aligned field, as far as the buffer holds them.
#[inline]
pub fn slice(bytes: &[u8], offset: usize, width: usize) -> &[u8] {
    let rest = bytes.get(offset / 8..).unwrap_or_default();
    &rest[..rest.len().min(width / 8)]
}

/// Copies as much of `source` as fits.
#[inline]
pub fn copy(target: &mut [u8], source: &[u8]) {
    let length = target.len().min(source.len());
    target[..length].copy_from_slice(&source[..length]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_cross_byte_boundaries() {
        assert_eq!(read(&[0x12, 0x34, 0x56], 4, 12), 0x234);
        assert_eq!(read(&[0b0110_0000], 1, 2), 3);
        assert_eq!(read(&[0xab], 0, 16), 0xab00);
    }

    #[test]
    fn a_write_changes_only_its_field() {
        for offset in 0..16 {
            for width in 1..=64 {
                let mut bytes = [0xff; 12];
                write(&mut bytes, offset, width, 0);
                assert_eq!(read(&bytes, offset, width), 0);
                let cleared: u32 = bytes.iter().map(|byte| byte.count_zeros()).sum();
                assert_eq!(cleared as usize, width);
            }
        }
    }
}
