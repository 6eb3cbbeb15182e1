//! The record of a cable.

use ib_umad::Lid;

use crate::wire::field::attribute;

attribute! {
    /// One direction of a link (IBA 15.2.5.12). A switch's ports all have the LID of its port 0.
    #[doc(alias = "ib_link_record_t")]
    pub struct LinkRecord[6] = SUBN_ADM, 0x0020 {
        from_lid, set_from_lid: Lid = 0, 16, "FromLID", Dec => 1 << 0;
        from_port, set_from_port: u8 = 16, 8, "FromPort", Dec => 1 << 1;
        to_port, set_to_port: u8 = 24, 8, "ToPort", Dec => 1 << 2;
        to_lid, set_to_lid: Lid = 32, 16, "ToLID", Dec => 1 << 3;
    }
}
