//! What the local port adds to the address of a request: the management partition, and a GRH.
//! Both follow the kernel's own SA client (`update_sm_ah` in `core/sa_query.c`).

use std::io;
use std::time::{Duration, Instant};

use ib_umad::{Address, DevicePort, Gid, Grh, Guid, LinkLayer};

use super::SendError;
use crate::Class;
use crate::engine::Transmit;

/// The GUID at which an SA answers on every subnet.
const SA_WELL_KNOWN_GUID: Guid = Guid(0x0200_0000_0000_0002);
/// A subnet manager may reorder the P_Key table, and umad tells of no such event.
const PKEY_MAX_AGE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Addressing {
    /// The management partition's index, and when it was looked up.
    pkey_index: Option<(u16, Instant)>,
}

impl Addressing {
    /// Has `write` send a request to its full address.
    ///
    /// Sysfs does not say whether a port requires a GRH. The kernel refuses a MAD without one with
    /// EINVAL, before anything is sent (`rdma_check_ah_attr`), so that is the sign.
    pub(super) fn send(
        &mut self,
        port: &DevicePort,
        transmit: &Transmit,
        now: Instant,
        mut write: impl FnMut(&Address) -> Result<(), SendError>,
    ) -> Result<(), SendError> {
        let (mut to, class) = (transmit.address, transmit.header().class());
        if transmit.finds_pkey {
            to.pkey_index = self.pkey_index(port, now);
        }
        let result = write(&to);
        let Err(SendError::Refused { errno: Some(errno), message }) = &result else {
            return result;
        };
        let may_need_grh = io::Error::from_raw_os_error(*errno).kind()
            == io::ErrorKind::InvalidInput
            && to.grh.is_none()
            && !class.is_smp()
            && port.link_layer() == Ok(LinkLayer::InfiniBand);
        match port.gid(0) {
            Ok(own) if may_need_grh && class == Class::SUBN_ADM => {
                let gid = Gid::new(own.prefix(), SA_WELL_KNOWN_GUID);
                write(&Address { grh: Some(Grh { gid, ..Grh::default() }), ..to })
            }
            _ if may_need_grh => Err(SendError::Refused {
                errno: Some(*errno),
                message: format!(
                    "{message}; {port} may require a GRH, as virtual functions do, and then \
                     reaches only the SA by LID alone"
                ),
            }),
            _ => result,
        }
    }

    fn pkey_index(&mut self, port: &DevicePort, now: Instant) -> u16 {
        let known = self.pkey_index.filter(|&(_, found)| now - found < PKEY_MAX_AGE);
        let look_up = || (port.default_pkey_index().unwrap_or(0), now);
        self.pkey_index.insert(known.unwrap_or_else(look_up)).0
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use ib_umad::{Lid, Sysfs};

    use super::*;
    use crate::engine::Engine;
    use crate::{Config, Request};

    const EINVAL: i32 = 22;

    fn port(root: &Path, pkeys: &[&str]) -> DevicePort {
        let folder = root.join("class/infiniband/mlx5_0/ports/1");
        for table in ["pkeys", "gids"] {
            std::fs::create_dir_all(folder.join(table)).unwrap();
        }
        std::fs::write(folder.join("gids/0"), "fec0:0000:0000:0007:0002:c903:0000:1001").unwrap();
        for (index, pkey) in pkeys.iter().enumerate() {
            std::fs::write(folder.join(format!("pkeys/{index}")), pkey).unwrap();
        }
        Sysfs::at(root).device("mlx5_0").unwrap().port(1).unwrap()
    }

    fn transmit(class: Class, config: Config) -> Transmit {
        let mut engine = Engine::new(config, 1);
        engine.submit((), Request::class_port_info(class, Lid(1)));
        engine.poll_transmit(Instant::now()).unwrap()
    }

    #[test]
    fn the_management_partition_is_found_unless_one_is_chosen() {
        let (root, start) = (tempfile::tempdir().unwrap(), Instant::now());
        let mut addressing = Addressing::default();
        let mut index = |pkeys: &[&str], class, config, seconds| {
            let (port, mut sent) = (port(root.path(), pkeys), None);
            let write = |to: &Address| {
                sent = Some(to.pkey_index);
                Ok(())
            };
            let now = start + Duration::from_secs(seconds);
            addressing.send(&port, &transmit(class, config), now, write).unwrap();
            sent.unwrap()
        };
        let (table, usual) = (["0x8001", "0x7fff", "0xffff"], Config::default);
        assert_eq!(index(&table, Class::SUBN_ADM, usual(), 0), 2);
        assert_eq!(index(&table, Class::PERF, usual(), 0), 2);
        assert_eq!(index(&table, Class::SUBN, usual(), 0), 0);
        assert_eq!(index(&table, Class::PERF, Config { pkey_index: 1, ..usual() }, 0), 1);
        assert_eq!(index(&table, Class::PERF, Config { finds_pkey: false, ..usual() }, 0), 0);
        assert_eq!(index(&["0x8001", "0x7fff", "0x7fff"], Class::PERF, usual(), 6), 1);
        assert_eq!(index(&["0x8001", "0x8002", "0x0000"], Class::PERF, usual(), 12), 0);
    }

    #[test]
    fn a_port_that_requires_a_grh_reaches_the_sa() {
        let root = tempfile::tempdir().unwrap();
        let port = port(root.path(), &["0xffff"]);
        let send = |class, errno| {
            let (transmit, mut sent) = (transmit(class, Config::default()), None);
            let write = |to: &Address| {
                let refusal = SendError::Refused { errno: Some(errno), message: "no".into() };
                sent = Some((to.lid, to.grh.ok_or(refusal)?.gid.to_string()));
                Ok(())
            };
            let result = Addressing::default().send(&port, &transmit, Instant::now(), write);
            result.map(|()| sent.unwrap()).map_err(|error| error.to_string())
        };
        assert_eq!(send(Class::SUBN_ADM, EINVAL), Ok((Lid(1), "fec0::7:200:0:0:2".into())));
        assert!(send(Class::PERF, EINVAL).unwrap_err().contains("may require a GRH"));
        assert_eq!(send(Class::SUBN_ADM, 12), Err("no".into()));
    }
}
