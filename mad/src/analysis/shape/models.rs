//! The product names of devices.

use super::{Model, model};
use crate::subnet::fabric::Node;
use crate::wire::vendor::devices::NVIDIA;

/// The name of a node's chip, such as `Quantum-2` or `ConnectX-7`, or else `device 0x1234`.
pub fn model_name(node: Node<'_>) -> String {
    name_of_model(model(node))
}

fn name_of_model((vendor, device): Model) -> String {
    let name = mellanox(device).filter(|_| vendor == NVIDIA);
    name.map_or_else(|| format!("device {device:#x}"), str::to_owned)
}

/// Whether the table below has this model. All of those can run faster than SDR.
pub(crate) fn is_known_model((vendor, device): Model) -> bool {
    vendor == NVIDIA && mellanox(device).is_some()
}

/// The names come from the PCI ID repository and mstflint's table of devices.
fn mellanox(device: u16) -> Option<&'static str> {
    Some(match device {
        0x1003 => "ConnectX-3",
        0x1007 => "ConnectX-3 Pro",
        0x1011 => "Connect-IB",
        0x1013 => "ConnectX-4",
        0x1017 => "ConnectX-5",
        0x1019 => "ConnectX-5 Ex",
        0x101b => "ConnectX-6",
        0x1021 => "ConnectX-7",
        0x1023 => "ConnectX-8",
        0x1025 => "ConnectX-9",
        0x6340 | 0x634a | 0x6732 | 0x673c => "ConnectX",
        0xa2d2 => "BlueField",
        0xa2d6 => "BlueField-2",
        0xa2dc => "BlueField-3",
        0xc738 => "SwitchX",
        0xcb20 => "Switch-IB",
        0xcf08 => "Switch-IB 2",
        0xcf09 => "aggregation node",
        0xd2f0 => "Quantum",
        0xd2f2 => "Quantum-2",
        0xd2f4 => "Quantum-3",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn models_go_by_the_decimal_ids_of_their_firmware() {
        for (device, name) in [(4129, "ConnectX-7"), (4131, "ConnectX-8"), (54002, "Quantum-2")] {
            assert_eq!(name_of_model((0x2c9, device)), name);
        }
        assert_eq!(name_of_model((0x1175, 4129)), "device 0x1021");
    }
}
