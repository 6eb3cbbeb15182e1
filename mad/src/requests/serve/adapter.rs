//! The requests that an adapter answers itself.
//!
//! Linux offers each MAD to the driver before it looks for an agent (`ib_mad_recv_done` in
//! `core/mad.c`). A program can register for requests that the driver consumes, but never receives
//! them.

use ib_umad::{DevicePort, LinkLayer};

use super::Service;
use crate::requests::error::Error;
use crate::wire::field::Attribute;
use crate::wire::header::{Class, Method};
use crate::wire::smp::SmInfo;

/// Fails if the adapter of this port is known to answer some method of the service itself.
pub(crate) fn check_arrives(service: &Service, port: &DevicePort) -> Result<(), Error> {
    match service.methods.iter().find(|&&method| firmware_answers(service, method)) {
        Some(&method) if is_mellanox_infiniband(port) => Err(Error::AnsweredByAdapter {
            device: port.device().name().into(),
            class: service.class,
            method,
        }),
        _ => Ok(()),
    }
}

/// What `mlx5_ib_process_mad` in `hw/mlx5/mad.c` and `ib_process_mad` in `hw/mlx4/mad.c` answer,
/// whatever the class version.
fn firmware_answers(service: &Service, method: Method) -> bool {
    matches!(method, Method::GET | Method::SET)
        && match service.class {
            class if class.is_smp() => service.attribute.is_some_and(|id| id != SmInfo::ID),
            Class::PERF | Class::CONGESTION | Class(0x09 | 0x0a) => true,
            _ => false,
        }
}

/// Both drivers give `MT` and the PCI device ID as the model. That holds when udev has renamed the
/// device, and for a subfunction, which has no PCI vendor. On Ethernet the drivers pass on more.
fn is_mellanox_infiniband(port: &DevicePort) -> bool {
    /// The models of the older driver mthca, which has other rules.
    const INFINIHOST: [u16; 3] = [23108, 25204, 25208];
    let model = port.device().hca_type().unwrap_or_default();
    let id = model.strip_prefix("MT").and_then(|id| id.parse().ok());
    id.is_some_and(|id| !INFINIHOST.contains(&id)) && port.link_layer() == Ok(LinkLayer::InfiniBand)
}

#[cfg(test)]
mod tests {
    use ib_umad::Sysfs;

    use super::*;
    use crate::requests::client::{Client, UmadTransport};
    use crate::requests::serve::Listener;
    use crate::wire::smp::NodeInfo;

    /// Why a listener cannot start on such a device. It has no device node, so none can.
    fn refusal(model: Option<&str>, link_layer: &str, service: &Service) -> Error {
        let root = tempfile::tempdir().unwrap();
        let device = root.path().join("class/infiniband/ibp12s0");
        std::fs::create_dir_all(device.join("ports/1")).unwrap();
        std::fs::write(device.join("ports/1/link_layer"), link_layer).unwrap();
        if let Some(model) = model {
            std::fs::write(device.join("hca_type"), format!("{model}\n")).unwrap();
        }
        let port = Sysfs::at(root.path()).device("ibp12s0").unwrap().port(1).unwrap();
        let client = Client::new(UmadTransport::new(port.into()));
        Listener::new(client, std::slice::from_ref(service)).unwrap_err()
    }

    fn is_taken(model: Option<&str>, link_layer: &str, service: &Service) -> bool {
        matches!(refusal(model, link_layer, service), Error::AnsweredByAdapter { .. })
    }

    #[test]
    fn a_connectx_takes_gets_and_sets_of_four_classes() {
        let classes = |method| {
            let is_taken =
                |&class: &u8| firmware_answers(&Service::new(Class(class), []), Method(method));
            Vec::from_iter((0..=0xff).filter(is_taken))
        };
        assert_eq!([classes(0x01), classes(0x02)], [[0x04, 0x09, 0x0a, 0x21]; 2]);
        assert_eq!([classes(0x03), classes(0x05), classes(0x06)], [[0; 0]; 3]);

        let service = Service::new(Class(0x0a), [Method::TRAP, Method::SET]);
        assert_eq!(
            refusal(Some("MT4099"), "InfiniBand", &service).to_string(),
            "the adapter ibp12s0 answers Set requests of class 0x0a itself, so a listener would \
             never receive them"
        );
    }

    #[test]
    fn of_smps_it_passes_on_sm_info_and_traps() {
        let is_taken = |service| is_taken(Some("MT4129"), "InfiniBand", &service);
        assert!(is_taken(Service::of::<NodeInfo>([Method::GET])));
        assert!(!is_taken(Service::of::<SmInfo>([Method::GET, Method::SET, Method::TRAP])));
    }

    #[test]
    fn nothing_is_assumed_of_other_devices() {
        let counters = Service::new(Class::PERF, [Method::GET]);
        assert!(!is_taken(Some("MT4129"), "Ethernet", &counters));
        for model in [None, Some("simulator"), Some("MT25204"), Some("InfiniPath_QLE7340")] {
            assert!(!is_taken(model, "InfiniBand", &counters), "{model:?}");
        }
    }
}
