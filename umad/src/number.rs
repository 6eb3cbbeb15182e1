//! Strict parsing of the numbers that people type.

use std::num::IntErrorKind;

/// Text that is not the number or address that it should be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseError {
    /// There is no text.
    #[error("a number is missing")]
    Empty,
    /// The text holds something other than digits.
    #[error("{0:?} is not a whole number in decimal or 0x hex")]
    NotANumber(String),
    /// The number starts with a zero. It is ambiguous, because C would read it as octal.
    #[error("{0:?} is ambiguous: drop the leading zero for decimal, or write 0x for hex")]
    LeadingZero(String),
    /// The number does not fit.
    #[error("{0:?} is out of range")]
    OutOfRange(String),
    /// The text is not in IPv6 notation.
    #[error("{0:?} is not a GID, which is written like fe80::2:c903:0:1001")]
    NotAGid(String),
}

/// Parses a whole number in decimal or `0x` hex, with no sign, spaces or leading zero.
///
/// ```
/// use ib_umad::parse_number;
///
/// assert_eq!(parse_number::<u8>("0x1f"), Ok(31));
/// assert!(parse_number::<u8>("256").is_err());
/// assert!(parse_number::<u8>("010").is_err());
/// ```
#[doc(alias = "strtoul")]
pub fn parse_number<T: TryFrom<u64>>(text: &str) -> Result<T, ParseError> {
    if text.is_empty() {
        return Err(ParseError::Empty);
    }
    let (digits, radix) = match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => (digits, 16),
        None => (text, 10),
    };
    if !digits.chars().all(|c| c.is_digit(radix)) {
        return Err(ParseError::NotANumber(text.into()));
    }
    if radix == 10 && digits.len() > 1 && digits.starts_with('0') {
        return Err(ParseError::LeadingZero(text.into()));
    }
    let number = u64::from_str_radix(digits, radix).map_err(|error| match error.kind() {
        IntErrorKind::PosOverflow => ParseError::OutOfRange(text.into()),
        _ => ParseError::NotANumber(text.into()),
    })?;
    T::try_from(number).map_err(|_| ParseError::OutOfRange(text.into()))
}
