//! Big-endian bit fields, numbered as the InfiniBand specification numbers them.
//!
//! Bits past the end of the buffer read as zero and ignore writes, so no reply is short enough to
//! cause a panic.

/// Sixteen bytes as one number, which holds any field that starts in the first of them.
#[inline]
fn load(bytes: &[u8]) -> u128 {
    let mut word = [0; 16];
    // With its length known, the usual case compiles to a load and no call.
    match bytes.first_chunk() {
        Some(whole) => word = *whole,
        None => copy(&mut word, bytes),
    }
    u128::from_be_bytes(word)
}

/// How many bits of what [`load`] gives follow a field.
#[inline]
fn trailing(offset: usize, width: usize) -> u32 {
    (128 - offset % 8 - width) as u32
}

/// Reads a field of at most 64 bits.
#[inline]
pub fn read(bytes: &[u8], offset: usize, width: usize) -> u64 {
    let word = load(bytes.get(offset / 8..).unwrap_or_default());
    (word.unbounded_shr(trailing(offset, width)) & ((1 << width) - 1)) as u64
}

/// Writes the low `width` bits of `value`, and leaves the neighbouring bits alone.
#[inline]
pub fn write(bytes: &mut [u8], offset: usize, width: usize, value: u64) {
    let bytes = bytes.get_mut(offset / 8..).unwrap_or_default();
    let in_place = |number: u128| number.unbounded_shl(trailing(offset, width));
    let mask = in_place((1 << width) - 1);
    let word = (load(bytes) & !mask | in_place(value.into()) & mask).to_be_bytes();
    match bytes.first_chunk_mut() {
        Some(whole) => *whole = word,
        None => copy(bytes, &word),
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
    fn what_is_past_the_end_is_not_written() {
        let mut bytes = [0; 2];
        write(&mut bytes, 12, 16, 0xabcd);
        write(&mut bytes, 24, 8, 0xff);
        assert_eq!(bytes, [0, 0xa]);
    }

    #[test]
    fn a_write_changes_only_its_field() {
        // From far before the buffer's end up to it.
        for offset in 0..=96 {
            for width in 0..=64 {
                let mut bytes = [0xff; 20];
                write(&mut bytes, offset, width, 0);
                assert_eq!(read(&bytes, offset, width), 0);
                let cleared: u32 = bytes.iter().map(|byte| byte.count_zeros()).sum();
                assert_eq!(cleared as usize, width);
            }
        }
    }
}
