//! The forms in which names are compared.

/// A name in lower case, with single spaces between its words.
pub(crate) fn fold(name: &str) -> String {
    let words = name.split(|character: char| character.is_whitespace() || character.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ").to_lowercase()
}

/// A host name in lower case without its digits and domain: `gpu` for `GPU07.lab`.
pub(crate) fn stem(host: &str) -> String {
    let short = host.trim().split('.').next().unwrap_or_default();
    short.to_lowercase().replace(|character: char| character.is_ascii_digit(), "")
}

/// A name without the domain of its first word, if that has one.
pub(crate) fn without_domain(name: &str) -> Option<String> {
    let (first, rest) = name.split_at(name.find(' ').unwrap_or(name.len()));
    let (host, domain) = first.split_once('.')?;
    // `leaf1.2` is another name than `leaf1`, and the dot in `mf0;a.b:model/u1` ends no word.
    let is_domain = domain.contains(char::is_alphabetic) && !domain.contains([':', '/']);
    (is_domain && !host.is_empty()).then(|| [host, rest].concat())
}
