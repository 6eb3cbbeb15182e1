//! The record of a service.

use ib_umad::Gid;

use crate::wire::field::{Wire, attribute};

attribute! {
    /// A service that a port has registered with the SA (IBA 15.2.5.14).
    #[doc(alias = "ib_service_record_t")]
    pub struct ServiceRecord[176] = SUBN_ADM, 0x0031 {
        service_id, set_service_id: u64 = 0, 64, "ServiceID", Hex => 1 << 0;
        service_gid, set_service_gid: Gid = 64, 128, "ServiceGID", Ipv6 => 1 << 1;
        service_p_key, set_service_p_key: u16 = 192, 16, "ServiceP_Key", Hex => 1 << 2;
        /// The seconds until the registration expires. All ones means that it never does.
        service_lease, set_service_lease: u32 = 224, 32, "ServiceLease", Hex => 1 << 4;
        service_key, set_service_key: [u8; 16] = 256, 128, "ServiceKey", Bytes, secret => 1 << 5;
        /// Text from the fabric, ended by a zero byte unless it fills the field.
        service_name, set_service_name: [u8; 64] = 384, 512, "ServiceName", Text => 1 << 6;
        /// ServiceData8, 16, 32 and 64: sixteen bytes each, whose meaning is up to the service.
        service_data, set_service_data: [u8; 64] = 896, 512, "ServiceData", Bytes => (1 << 37) - (1 << 7);
    }
}

impl ServiceRecord {
    /// The first quarter of the data.
    pub fn service_data8(&self) -> [u8; 16] {
        self.quarter(0)
    }

    /// The second quarter of the data, as numbers.
    pub fn service_data16(&self) -> [u16; 8] {
        self.quarter(1)
    }

    /// The third quarter of the data, as numbers.
    pub fn service_data32(&self) -> [u32; 4] {
        self.quarter(2)
    }

    /// The last quarter of the data, as numbers.
    pub fn service_data64(&self) -> [u64; 2] {
        self.quarter(3)
    }

    fn quarter<T: Wire>(&self, index: usize) -> T {
        T::get(&self.service_data(), index * 128, 128)
    }
}
