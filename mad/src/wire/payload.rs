//! Checks that a MAD holds the expected attribute before reading it.

use super::header::{MadHeader, VendorHeader};
use crate::wire::field::{Attribute, Layout, TooShort};
use crate::wire::header::{Class, Status};

/// Why a MAD cannot be read as some attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WrongType {
    /// The MAD holds a different attribute.
    #[error("{wanted} is wanted, but the MAD holds attribute {attribute:#06x} of {class}")]
    #[non_exhaustive]
    Attribute {
        /// The name of the attribute that was wanted.
        wanted: &'static str,
        /// The MAD's class.
        class: Class,
        /// The MAD's AttributeID.
        attribute: u16,
    },
    /// The MAD belongs to a different vendor, which has this OUI.
    #[error("the MAD is of another vendor, with the OUI {0:#08x}")]
    Vendor(u32),
    /// The MAD has this error status, so it holds no attribute.
    #[error("the MAD has the error status {0} instead of an attribute")]
    Status(Status),
    /// The MAD is too short for the attribute.
    #[error(transparent)]
    Short(#[from] TooShort),
    /// The MAD holds a different register, which has this ID.
    #[error("the MAD holds another register, {0:#06x}")]
    Register(u16),
}

/// The bytes of a MAD of this class from `offset` to the end of its payload.
pub(crate) fn data(class: Class, offset: usize, mad: &[u8]) -> &[u8] {
    // Only an SMP has something after its payload. Others may be long RMPP transfers.
    let end = if class.is_smp() { class.data_range().end.min(mad.len()) } else { mad.len() };
    mad.get(offset..end).unwrap_or_default()
}

/// The OUI of a MAD whose class has one.
pub(crate) fn oui(mad: &[u8]) -> Option<u32> {
    let vendor = VendorHeader::from_bytes(mad).ok()?;
    vendor.header().class().has_oui().then(|| vendor.oui())
}

/// Checks that a MAD holds the attribute `L`, which has this ID in every class.
pub(crate) fn check_id<L: Layout>(id: u16, mad: &[u8]) -> Result<Class, WrongType> {
    let header = MadHeader::from_bytes(mad)?;
    match header.full_status() {
        _ if header.attribute_id() != id => Err(other::<L>(&header)),
        Status::OK => Ok(header.class()),
        status => Err(WrongType::Status(status)),
    }
}

/// Checks that a MAD holds the attribute `A`, and returns its payload.
pub(crate) fn check<A: Attribute>(mad: &[u8]) -> Result<&[u8], WrongType> {
    let class = check_id::<A>(A::ID, mad)?;
    match oui(mad) {
        _ if class.of_attributes() != A::CLASS.of_attributes() => {
            Err(other::<A>(&MadHeader::from_bytes(mad)?))
        }
        Some(oui) if oui != A::OUI => Err(WrongType::Vendor(oui)),
        _ => Ok(data(class, A::DATA_OFFSET, mad)),
    }
}

fn other<L: Layout>(header: &MadHeader) -> WrongType {
    let (class, attribute) = (header.class(), header.attribute_id());
    WrongType::Attribute { wanted: L::NAME, class, attribute }
}
