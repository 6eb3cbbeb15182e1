//! The record of a subnet manager.

use ib_umad::Lid;

use crate::wire::field::attribute;
use crate::wire::smp::SmInfo;

attribute! {
    /// A subnet manager that the master knows of, itself included (IBA 15.2.5.10).
    #[doc(alias = "ib_sminfo_record_t")]
    pub struct SmInfoRecord[25] = SUBN_ADM, 0x0018 {
        lid, set_lid: Lid = 0, 16, "LID", Dec => 1 << 0;
        sm_info, set_sm_info: SmInfo = 32, 168, "SMInfo", Nested(SmInfo::FIELDS);
    }
}
