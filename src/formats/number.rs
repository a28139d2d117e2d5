//! Numbers as the legacy tools write them: decimal, `0x` hexadecimal, or octal after a zero.

use std::num::IntErrorKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    #[error("is not a number")]
    Malformed,
    #[error("is not a number: its leading zero makes it octal")]
    NotOctal,
    #[error("is too large")]
    TooLarge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numeral {
    pub value: u64,
    /// A leading zero has made it another number than it looks.
    pub misleading: bool,
}

/// Nothing but blanks may surround the number.
pub fn parse(text: &str) -> Result<Numeral, NumberError> {
    let text = text.trim();
    let text = text.strip_prefix('+').unwrap_or(text);
    let (digits, radix) = match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => (digits, 16),
        None => (text, if text.starts_with('0') { 8 } else { 10 }),
    };
    match u64::from_str_radix(digits, radix) {
        _ if digits.starts_with('+') => Err(NumberError::Malformed),
        Ok(value) => Ok(Numeral { value, misleading: radix == 8 && value >= 8 }),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Err(NumberError::TooLarge),
        Err(_) if radix == 8 && digits.bytes().all(|byte| byte.is_ascii_digit()) => {
            Err(NumberError::NotOctal)
        }
        Err(_) => Err(NumberError::Malformed),
    }
}

/// [`parse`] for a number in a file, which must fit `T`.
pub fn parse_as<T: TryFrom<u64>>(text: &str) -> Result<T, NumberError> {
    T::try_from(parse(text)?.value).map_err(|_| NumberError::TooLarge)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_bases() {
        let values = [" 10 ", "0x10", "010", "007", "0"]
            .map(|text| parse(text).map(|n| (n.value, n.misleading)));
        assert_eq!(
            values,
            [Ok((10, false)), Ok((16, false)), Ok((8, true)), Ok((7, false)), Ok((0, false))]
        );
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "leaf3", "1-4", "3x", "-1", "0x", "0x+1", "++1", "1 2", "1.0"] {
            assert_eq!(parse(text), Err(NumberError::Malformed), "{text}");
        }
        assert_eq!(parse("019"), Err(NumberError::NotOctal));
        assert_eq!(parse("0x10000000000000000"), Err(NumberError::TooLarge));
        assert_eq!(parse_as::<u8>("256"), Err(NumberError::TooLarge));
    }
}
