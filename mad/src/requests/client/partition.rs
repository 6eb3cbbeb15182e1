//! Finds the index of the management partition in the local P_Key table. The kernel's own SA client
//! does the same (`update_sm_ah` in `core/sa_query.c`).

use std::time::{Duration, Instant};

use ib_umad::DevicePort;

/// A subnet manager may reorder the P_Key table, and umad tells of no such event.
const MAX_AGE: Duration = Duration::from_secs(5);

/// The management partition's index, and when it was looked up.
#[derive(Debug, Default)]
pub(super) struct ManagementPartition(Option<(u16, Instant)>);

impl ManagementPartition {
    /// Its index, or 0 if the table lacks it.
    pub(super) fn index(&mut self, port: &DevicePort, now: Instant) -> u16 {
        let known = self.0.filter(|&(_, found)| now - found < MAX_AGE);
        let look_up = || (port.default_pkey_index().unwrap_or(0), now);
        self.0.insert(known.unwrap_or_else(look_up)).0
    }
}

#[cfg(test)]
mod tests {
    use ib_umad::Sysfs;

    use super::*;

    #[test]
    fn it_is_found_again_after_the_table_has_changed() {
        let (root, start) = (tempfile::tempdir().unwrap(), Instant::now());
        let table = root.path().join("class/infiniband/mlx5_0/ports/1/pkeys");
        std::fs::create_dir_all(&table).unwrap();
        let mut partition = ManagementPartition::default();
        let mut index = |pkeys: [&str; 3], seconds| {
            for (index, pkey) in pkeys.into_iter().enumerate() {
                std::fs::write(table.join(index.to_string()), pkey).unwrap();
            }
            let port = Sysfs::at(root.path()).device("mlx5_0").unwrap().port(1).unwrap();
            partition.index(&port, start + Duration::from_secs(seconds))
        };
        assert_eq!(index(["0x8001", "0x7fff", "0xffff"], 0), 2);
        assert_eq!(index(["0x8001", "0x7fff", "0x7fff"], 4), 2);
        assert_eq!(index(["0x8001", "0x7fff", "0x7fff"], 6), 1);
        assert_eq!(index(["0x8001", "0x8002", "0x0000"], 12), 0);
    }
}
