//! Numbers on the command line.

/// A decimal or `0x` number. A leading zero is refused, because C would read it as octal.
pub(crate) fn number<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let value = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None if text.len() > 1 && text.starts_with('0') => {
            return Err("a leading zero is ambiguous".into());
        }
        None => text.parse(),
    };
    value
        .map_err(|error| error.to_string())?
        .try_into()
        .map_err(|_| "the number is too large".into())
}
