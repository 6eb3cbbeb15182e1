//! What to call a device in a sentence: the shortest name that tells it from all others.

use std::collections::HashMap;
use std::sync::Arc;

use ib_umad::Guid;

use crate::subnet::names::Parts;

/// A label for each of these devices, given its full name and its GUID.
///
/// The managed switch `MF0;core:MQM8700/U1` is called `core`, and a chip of a switch that has
/// several is called `core/L16/U2`. Where devices still share a name, the GUID follows.
pub(crate) fn labels(devices: &[(&str, Option<Guid>)]) -> Vec<Arc<str>> {
    let short: Vec<_> = devices.iter().map(|(name, _)| switch_name(name)).collect();
    let mut names_of_switch = HashMap::new();
    for (&(name, _), &short) in devices.iter().zip(&short) {
        names_of_switch.entry(short).or_insert(Some(name)).take_if(|first| *first != name);
    }
    let names = devices.iter().zip(short).map(|(&(name, _), short)| {
        let chip = name.split_once('/').filter(|_| short != name.trim());
        match chip.filter(|_| names_of_switch[short].is_none()) {
            Some((_, chip)) => format!("{short}/{}", chip.trim()),
            None => short.to_owned(),
        }
    });
    let names: Vec<_> = names.collect();
    let mut uses = HashMap::<&str, usize>::new();
    names.iter().for_each(|name| *uses.entry(name).or_default() += 1);
    let label = |(name, (_, guid)): (&String, &(&str, Option<Guid>))| match guid {
        Some(guid) if uses[name.as_str()] > 1 && *name != guid.to_string() => {
            format!("{name} ({guid})").into()
        }
        _ => name.as_str().into(),
    };
    names.iter().zip(devices).map(label).collect()
}

/// The name that the site gave a managed switch. Any other name is kept whole.
fn switch_name(name: &str) -> &str {
    let parts = Parts::of(name);
    parts.model.and(parts.host).filter(|host| !host.trim().is_empty()).unwrap_or(name).trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_as_short_as_it_can_be() {
        let (names, expected): (Vec<_>, Vec<_>) = [
            ("MF0;leaf1:MQM9701/U1", "leaf1"),
            ("MF0;xdr:Q3400_RA/U1", "xdr/U1"),
            ("MF0;xdr:Q3400_RA/U2", "xdr/U2"),
            ("MF0;twin:MQM9701/U1", "twin (0x0000000000000003)"),
            ("MF0;twin:MQM9701/U1", "twin (0x0000000000000004)"),
            ("Quantum", "Quantum (0x0000000000000005)"),
            ("Quantum ", "Quantum (0x0000000000000006)"),
            ("gpu1 mlx5_0", "gpu1 mlx5_0"),
        ]
        .into_iter()
        .unzip();
        let devices: Vec<_> = names.into_iter().zip((0..).map(|guid| Some(Guid(guid)))).collect();
        assert_eq!(Vec::from_iter(labels(&devices).iter().map(|label| &**label)), expected);
    }
}
