//! What a node's description says by convention.

/// How the names of adapters start, in lower case.
const ADAPTER_PREFIXES: [&str; 5] = ["mlx", "hca", "qib", "mthca", "ibp"];

/// The parts of a description. Adapters are described as `host adapter`, and managed switches as
/// `MF0;host:model/U1`, or in a director as `MF0;host:model/L16/U2`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parts<'a> {
    /// The first word, or a managed switch's name. It has its domain, if the node gives one.
    pub host: Option<&'a str>,
    /// The second word, if that is the name of an adapter, such as `mlx5_3` or `HCA-4`.
    pub adapter: Option<&'a str>,
    /// A managed switch's model, such as `MQM8700`.
    pub model: Option<&'a str>,
    /// The board of a director that the chip is on.
    pub blade: Option<Blade>,
    /// The number of the chip in its switch, or on its blade.
    pub chip: Option<u8>,
}

/// A board of a director, with its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Blade {
    /// A leaf board, such as `L16`, which has ports on the front panel.
    Leaf(u8),
    /// A spine board, such as `S03`, which connects the leaf boards.
    Spine(u8),
}

impl<'a> Parts<'a> {
    /// Splits a description into its parts. A host can set any description, so do not trust them.
    pub fn of(description: &'a str) -> Self {
        let Some(managed) = description.strip_prefix("MF0;") else {
            let mut words = description.split_whitespace();
            let host = words.next();
            let adapter = words.next().filter(|word| Self::is_adapter(word));
            return Self { host, adapter, ..Self::default() };
        };
        let (host, hardware) = managed.split_once(':').unwrap_or((managed, ""));
        let mut fields = hardware.trim().split('/');
        let model = fields.next().filter(|model| !model.is_empty());
        // More may follow a number, such as a blade's type in `L36:board`.
        let leading = |text: &str| text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        let number = |letter| fields.clone().find_map(|field| leading(field.strip_prefix(letter)?));
        let blade = number('L').map(Blade::Leaf).or(number('S').map(Blade::Spine));
        Self { host: Some(host), adapter: None, model, blade, chip: number('U') }
    }

    /// Whether a word is the name of an adapter.
    pub(crate) fn is_adapter(word: &str) -> bool {
        let starts = |prefix: &str| {
            word.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
        };
        ADAPTER_PREFIXES.into_iter().any(starts)
    }
}

/// Whether a description is one that a device has until it is given a name: its firmware's own,
/// such as `Quantum Mellanox Technologies`, or one with the host name of a new system, such as
/// `localhost` or `switch-1a2b3c`.
pub fn is_factory_description(description: &str) -> bool {
    const MAKERS: [&str; 3] = ["Mellanox Technologies", "NVIDIA Technologies", "QLogic "];
    let Parts { host, model, .. } = Parts::of(description);
    let host = host.unwrap_or_default().split('.').next().unwrap_or_default().to_lowercase();
    let is_mac =
        |digits: &str| digits.len() == 6 && digits.chars().all(|own| own.is_ascii_hexdigit());
    MAKERS.iter().any(|maker| description.contains(maker))
        || ["", "localhost"].contains(&&*host)
        || (model.is_some()
            && (["switch", "nvos"].contains(&&*host)
                || host.strip_prefix("switch-").is_some_and(is_mac)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptions_come_apart() {
        let parts = |text| {
            let Parts { host, adapter, model, blade, chip } = Parts::of(text);
            (host, adapter, model, blade, chip)
        };
        assert_eq!(parts("gpu1.lab HCA-4"), (Some("gpu1.lab"), Some("HCA-4"), None, None, None));
        assert_eq!(parts("Quantum Mellanox"), (Some("Quantum"), None, None, None, None));
        assert_eq!(
            parts("MF0;a-1:MQM8700/U1"),
            (Some("a-1"), None, Some("MQM8700"), None, Some(1))
        );
        let chip = (Some("core"), None, Some("MCS8500"), Some(Blade::Leaf(16)), Some(2));
        assert_eq!(parts("MF0;core:MCS8500/L16/U2"), chip);
        assert_eq!(Parts::of("MF0;core:MCS8500/S03/U1").blade, Some(Blade::Spine(3)));
        assert_eq!(Parts::of("MF0;core:IS5300/L36:board/U1").blade, Some(Blade::Leaf(36)));
        assert_eq!(Parts::of(" "), Parts::default());
    }
}
