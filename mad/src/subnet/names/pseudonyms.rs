//! Made-up descriptions that a check reads as it reads the real ones: adapters stay in one host,
//! hosts with one name stem keep one stem, and chips stay in their switch.

use std::collections::HashMap;

use super::{Blade, HostList, Parts, fold, is_factory_description, is_name, stem, without_domain};

/// The words of firmware's own descriptions, in lower case and without their digits and dashes.
const FACTORY_WORDS: [&str; 17] = [
    "mellanox",
    "nvidia",
    "qlogic",
    "technologies",
    "aggregation",
    "node",
    "router",
    "mt",
    "connectx",
    "connectxpro",
    "connectib",
    "bluefield",
    "quantum",
    "switchib",
    "switchx",
    "infiniscaleiv",
    "",
];

/// The runs of letters in the usual names of adapters, such as `mlx5_bond_0` and `ibp26s0f1`.
const ADAPTER_WORDS: [&str; 13] =
    ["mlx", "hca", "qib", "mthca", "ibp", "ib", "bond", "p", "s", "f", "v", "d", "n"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Stem,
    /// With the number of its stem.
    Host(usize),
    FactorySwitch,
    Word,
}

/// Each text gets the next number of its kind.
#[derive(Default)]
pub(crate) struct Pseudonyms(HashMap<Kind, HashMap<String, usize>>);

impl Pseudonyms {
    pub(crate) fn description(&mut self, description: &str, is_switch: bool) -> String {
        if description.starts_with("MF0;") {
            return self.managed_switch(description);
        }
        let words: Vec<_> = description.split_whitespace().collect();
        let bare = |word: &str| {
            word.to_lowercase().replace(|next: char| next.is_ascii_digit() || next == '-', "")
        };
        let is_factory_word = |word: &str| {
            word.matches(char::is_numeric).count() <= 5 && FACTORY_WORDS.contains(&&*bare(word))
        };
        let is_factory = is_factory_description(description);
        let (mut new, mut others) = (Vec::new(), Vec::new());
        for (index, &word) in words.iter().enumerate() {
            match index {
                _ if is_factory && is_factory_word(word) && (index > 0 || is_name(word)) => {
                    new.push(word.to_owned())
                }
                0 | 1 if Parts::is_adapter(word) && (index == 1 || words.len() == 1) => {
                    new.push(self.adapter(word))
                }
                0 => new.push(self.host(word, is_switch)),
                _ => others.push(word),
            }
        }
        if !others.is_empty() {
            new.push(self.word(&others.join(" ")));
        }
        new.join(" ")
    }

    fn managed_switch(&mut self, description: &str) -> String {
        let Parts { host, model, blade, chip, .. } = Parts::of(description);
        let host = host.unwrap_or_default();
        let mut new = match is_factory_description(description) {
            true => format!("MF0;switch-{:06x}", self.number(Kind::FactorySwitch, host)),
            false => format!("MF0;{}", self.host(host, true)),
        };
        if let Some(model) = model {
            let is_product = model.starts_with(['M', 'Q', 'S', 'I', 'C'])
                && model.len() <= 16
                && !model.contains(|next: char| next.is_lowercase() || next.is_whitespace());
            new += &format!(":{}", if is_product { model.to_owned() } else { self.word(model) });
        }
        match blade {
            Some(Blade::Leaf(number)) => new += &format!("/L{number:02}"),
            Some(Blade::Spine(number)) => new += &format!("/S{number:02}"),
            None => {}
        }
        new + &chip.map(|chip| format!("/U{chip}")).unwrap_or_default()
    }

    fn host(&mut self, name: &str, is_switch: bool) -> String {
        let short = without_domain(name).unwrap_or_else(|| name.into());
        let mut new = if short.eq_ignore_ascii_case("localhost") {
            "localhost".to_owned()
        } else {
            let family = self.number(Kind::Stem, &stem(name));
            let kind = if is_switch { "switch" } else { "host" };
            format!("{kind}-{}{:04}", letters(family), self.number(Kind::Host(family), &short))
        };
        if let Some(domain) = name.get(short.len() + 1..) {
            new += &format!(".{}", self.word(domain));
        }
        // What is no host's name must not become one.
        if is_name(name) && HostList::can_hold(name) { new } else { format!("({new})") }
    }

    /// Its numbers stay, since they give the order of the rails.
    fn adapter(&mut self, name: &str) -> String {
        let characters: Vec<_> = name.chars().collect();
        let runs = characters
            .chunk_by(|a, b| a.is_alphabetic() == b.is_alphabetic())
            .map(String::from_iter);
        let runs =
            runs.enumerate().map(|(index, run)| match run.starts_with(char::is_alphabetic) {
                true if ADAPTER_WORDS.contains(&&*run.to_lowercase()) => run,
                false if run.len() <= 6 => run,
                _ if index == 0 => format!("hca{}", self.word(&run)),
                _ => self.word(&run),
            });
        runs.collect()
    }

    fn word(&mut self, text: &str) -> String {
        format!("x{}", letters(self.number(Kind::Word, text)))
    }

    fn number(&mut self, kind: Kind, text: &str) -> usize {
        let numbers = self.0.entry(kind).or_default();
        let next = numbers.len() + 1;
        *numbers.entry(fold(text)).or_insert(next)
    }
}

/// `a` for 1, and `aa` for 27. Digits would not count as a part of a name's stem.
fn letters(number: usize) -> String {
    match number.checked_sub(1) {
        Some(rest) => format!("{}{}", letters(rest / 26), char::from(b'a' + (rest % 26) as u8)),
        None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pseudonym_keeps_the_form_and_nothing_else() {
        let mut names = Pseudonyms::default();
        for (old, is_switch, new) in [
            ("gpu17 mlx5_3", false, "host-a0001 mlx5_3"),
            ("GPU17.acme.com HCA-2", false, "host-a0001.xa HCA-2"),
            ("gpu9 mlx5_acme0 rack 4", false, "host-a0002 mlx5_xb0 xc"),
            ("login1", false, "host-b0001"),
            ("localhost mlx5_0", false, "localhost mlx5_0"),
            ("a;id mlx5_0", false, "(host-c0001) mlx5_0"),
            ("MF0;acme-core:MCS8500/L16/U2", true, "MF0;switch-d0001:MCS8500/L16/U2"),
            ("MF0;switch-1a2b3c:MQM8700/U1", true, "MF0;switch-000001:MQM8700/U1"),
            (
                "MT4123 ConnectX6 Mellanox Technologies",
                false,
                "MT4123 ConnectX6 Mellanox Technologies",
            ),
            ("acme Mellanox Technologies", true, "switch-e0001 Mellanox Technologies"),
            ("", false, ""),
        ] {
            assert_eq!(names.description(old, is_switch), new);
        }
    }
}
