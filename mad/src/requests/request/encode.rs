//! How a request becomes a MAD and an address.

use ib_umad::{Address, Guid, Lid};

use super::Request;
use crate::requests::engine::Config;
use crate::requests::error::Cause;
use crate::wire::field::{self, Field, Layout};
use crate::wire::header::{Class, MAD_LEN, MadHeader, SaHeader, Smp, VendorHeader};
use crate::wire::pma::PortCounters;
use crate::wire::route::{Destination, DirectedPath, Route};

const PORT_SELECT: &Field = PortCounters::field("port_select").unwrap();

/// Whether an attribute starts with PortSelect, which then takes the place of the modifier.
/// PortSamplesControl has it second, and its modifier chooses the sampling mechanism.
pub(super) const fn selects_port(class: Class, fields: &'static [Field]) -> bool {
    matches!(class, Class::PERF)
        && matches!(fields.first(), Some(first) if first.offset() == PORT_SELECT.offset())
        && field::find(fields, "port_select").is_some()
}

impl Request {
    /// The address that the kernel needs.
    pub(crate) fn address(&self, config: &Config) -> Result<Address, Cause> {
        let address = match (self.destination, self.class.is_smp()) {
            (Destination::Route(Route::Directed(_)), true) => {
                return Ok(Address::smi(Lid::PERMISSIVE));
            }
            (Destination::Route(Route::Lid(lid) | Route::Combined { lid, .. }), true)
            | (Destination::Address(Address { lid, .. }), true) => return Ok(Address::smi(lid)),
            (Destination::Route(Route::Lid(lid)), false) => Address::gsi(lid, 0),
            (Destination::Address(address), false) => address,
            (Destination::Route(_), false) => {
                return Err(Cause::Invalid("only SMPs can follow a directed route"));
            }
        };
        Ok(match address.pkey_index {
            0 => Address { pkey_index: config.pkey_index.unwrap_or(0), ..address },
            _ => address,
        })
    }

    /// Its bytes, when it leaves by the port `local`.
    pub(crate) fn encode(
        &self,
        local: Guid,
        tid: u32,
        config: &Config,
    ) -> Result<[u8; MAD_LEN], Cause> {
        let mut header = MadHeader::default();
        header.set_base_version(1);
        header.set_class(self.class);
        header.set_class_version(self.version);
        header.set_method(self.method);
        header.set_transaction_id(tid.into());
        header.set_attribute_id(self.attribute);
        header.set_attribute_modifier(if self.selects_port { 0 } else { self.modifier });

        let mut mad = match self.class {
            class if class.is_smp() => self.smp(header).into(),
            Class::SUBN_ADM => {
                let mut sa = SaHeader::default();
                sa.set_header(header);
                sa.set_component_mask(self.component_mask);
                padded(&sa)
            }
            class if class.has_oui() && self.oui >> 24 != 0 => {
                return Err(Cause::Invalid("an OUI has at most 24 bits"));
            }
            class if class.has_oui() => {
                let mut vendor = VendorHeader::default();
                vendor.set_header(header);
                vendor.set_oui(self.oui);
                padded(&vendor)
            }
            _ => padded(&header),
        };
        mad.get_mut(self.data_offset..self.class.data_range().end)
            .and_then(|payload| payload.get_mut(..self.data.len()))
            .ok_or(Cause::Invalid("the payload does not fit in one MAD"))?
            .copy_from_slice(&self.data);
        if self.selects_port && self.modifier != 0 {
            self.write_port_select(&mut mad[self.class.data_range()])?;
        }
        self.write_key(config, local, &mut mad)?;
        Ok(mad)
    }

    fn write_port_select(&self, data: &mut [u8]) -> Result<(), Cause> {
        let port = u8::try_from(self.modifier).map_err(|_| Cause::Invalid("no such port"))?;
        if ![0, port.into()].contains(&PORT_SELECT.number(data)) {
            return Err(Cause::Invalid("the modifier and PortSelect name different ports"));
        }
        PORT_SELECT.set_number(data, port.into());
        Ok(())
    }

    fn smp(&self, mut header: MadHeader) -> Smp {
        let mut smp = Smp::default();
        let directed = match self.destination {
            Destination::Route(Route::Directed(path)) => Some((Lid::PERMISSIVE, path)),
            Destination::Route(Route::Combined { source, path, .. }) => Some((source, path)),
            _ => None,
        };
        if let Some((source, path)) = directed {
            let mut ports = [0; DirectedPath::MAX_HOPS + 1];
            ports[1..=path.hops()].copy_from_slice(path.ports());
            header.set_hop_count(path.hops() as u8);
            smp.set_initial_path(ports);
            smp.set_dr_slid(source);
            smp.set_dr_dlid(Lid::PERMISSIVE);
        }
        smp.set_header(header);
        smp
    }
}

fn padded<H: Layout>(header: &H) -> [u8; MAD_LEN] {
    let mut mad = [0; MAD_LEN];
    mad[..H::LEN].copy_from_slice(header.as_bytes());
    mad
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::header::Method;
    use crate::wire::sa::{PathRecord, Query};
    use crate::wire::smp::PortInfo;

    fn config() -> Config {
        Config { m_key: 0x1122, sm_key: 0x3344, pkey_index: Some(5), ..Config::default() }
    }

    #[test]
    fn a_combined_route_is_laid_out_as_the_specification_says() {
        let route = Route::Lid(Lid(6)).through(12, Lid(0x102)).unwrap();
        let request = Request::get::<PortInfo>(route, 7);
        let mad = request.encode(Guid(0), 0xa1b2_c3d4, &config()).unwrap();
        #[rustfmt::skip]
        assert_eq!(mad[..36], [
            1, 0x81, 1, 1,  0, 0, 0, 1,  0, 0, 0, 0,  0xa1, 0xb2, 0xc3, 0xd4,
            0, 0x15, 0, 0,  0, 0, 0, 7,  0, 0, 0, 0,  0, 0, 0x11, 0x22,  1, 2, 0xff, 0xff,
        ]);
        assert_eq!(mad[128..131], [0, 12, 0]);
        assert_eq!(request.address(&config()), Ok(Address::smi(Lid(6))));
    }

    #[test]
    fn an_sa_query_carries_its_key_mask_and_partition() {
        let request = Request::table(Lid(1), Query::<PathRecord>::new().set_dlid(Lid(0x0203)));
        let mad = request.encode(Guid(0), 1, &config()).unwrap();
        assert_eq!(mad[..4], [1, 3, 2, 0x12]);
        assert_eq!(
            mad[36..56],
            [0, 0, 0, 0, 0, 0, 0x33, 0x44, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x10]
        );
        assert_eq!(mad[96..98], [2, 3]);
        assert_eq!(request.address(&config()).unwrap().pkey_index, 5);
    }

    #[test]
    fn the_modifier_of_counters_is_their_port() {
        let encode = |request: Request| request.encode(Guid(0), 1, &config());
        let mad = encode(Request::get::<PortCounters>(Lid(1), 3)).unwrap();
        assert_eq!((&mad[20..24], &mad[64..66]), (&[0; 4][..], &[0, 3][..]));
        let mut other = PortCounters::default();
        other.set_port_select(4);
        assert_eq!(encode(Request::get_with(Lid(1), 0, &other)).unwrap()[65], 4);
        assert!(encode(Request::set(Lid(1), 3, &other)).is_err());
        assert!(encode(Request::get::<PortCounters>(Lid(1), 259)).is_err());
        let samples =
            encode(Request::get::<crate::wire::pma::PortSamplesControl>(Lid(1), 3)).unwrap();
        assert_eq!((samples[23], samples[65]), (3, 0));
    }

    #[test]
    fn a_key_is_sent_or_the_request_fails() {
        let request =
            |class| Request::new(Class(class), Method::GET, 0x11, Lid(1)).with_key(0x0102);
        for (class, end) in [(0x01, 32), (0x03, 44), (0x05, 32), (0x0a, 32), (0x21, 32), (0x32, 48)]
        {
            assert_eq!(
                request(class).encode(Guid(0), 1, &config()).unwrap()[end - 3..end],
                [0, 1, 2]
            );
        }
        assert!(request(0x0a).with_data(&[7]).encode(Guid(0), 1, &config()).is_err());
    }

    #[test]
    fn what_cannot_be_sent_is_an_error() {
        let long = Request::get::<PortInfo>(Lid(1), 0).with_data(&[0; 65]);
        assert!(matches!(long.encode(Guid(0), 1, &config()), Err(Cause::Invalid(_))));
        let wide = Request::new(Class(0x32), Method::GET, 0, Lid(1)).with_oui(0x0100_1405);
        assert!(matches!(wide.encode(Guid(0), 1, &config()), Err(Cause::Invalid(_))));
        let directed = Request::class_port_info(Class::PERF, Route::LOCAL);
        assert!(matches!(directed.address(&config()), Err(Cause::Invalid(_))));
    }
}
