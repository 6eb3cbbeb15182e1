//! Taking the keys out of a MAD.

use super::congestion::CongestionKeyInfo;
use super::header::{MadHeader, SaHeader};
use super::notice::Notice;
use super::sa::{InformInfo, InformInfoRecord, PortInfoRecord, ServiceRecord, SmInfoRecord};
use super::smp::{PortInfo, SmInfo};
use crate::wire::field::{self, Attribute, Field, Layout};
use crate::wire::header::Class;

/// Zeroes the keys in a MAD: the key in its class header, and the keys in any attribute that this
/// crate defines, including every record of a table. The MAD may be truncated.
///
/// In a class with an OUI, only the attribute tells whether there is a key, so use
/// [`blank_keys_of`] for those classes.
pub fn blank_keys(mad: &mut [u8]) {
    let Ok(header) = MadHeader::from_bytes(mad) else {
        return;
    };
    let class = header.class();
    if !class.has_oui() {
        blank_class_key(class, mad);
    }
    if header.attribute_id() == Notice::ID {
        blank_records(Notice::FIELDS, class.data_range().start, mad);
    }
    // The attributes that have a secret row.
    blank_keys_of::<PortInfo>(mad);
    blank_keys_of::<SmInfo>(mad);
    blank_keys_of::<InformInfo>(mad);
    blank_keys_of::<InformInfoRecord>(mad);
    blank_keys_of::<PortInfoRecord>(mad);
    blank_keys_of::<ServiceRecord>(mad);
    blank_keys_of::<SmInfoRecord>(mad);
    blank_keys_of::<CongestionKeyInfo>(mad);
}

/// Zeroes the secret fields of `A` in a MAD, if the MAD holds that attribute. Use this for
/// attributes defined in other crates, which [`blank_keys`] does not know.
pub fn blank_keys_of<A: Attribute>(mad: &mut [u8]) {
    let held = MadHeader::from_bytes(mad)
        .map(|header| (header.class().of_attributes(), header.attribute_id()));
    if held == Ok((A::CLASS.of_attributes(), A::ID)) {
        blank_records(A::FIELDS, A::DATA_OFFSET, mad);
        if A::CLASS.key_range().is_some_and(|key| key.end <= A::DATA_OFFSET) {
            blank_class_key(A::CLASS, mad);
        }
    }
}

fn blank_class_key(class: Class, mad: &mut [u8]) {
    let key = class.key_range().unwrap_or_default();
    mad.iter_mut().take(key.end).skip(key.start).for_each(|byte| *byte = 0);
}

fn blank_records(fields: &[Field], offset: usize, mad: &mut [u8]) {
    let sa = SaHeader::from_bytes(mad).ok().filter(|sa| sa.header().class() == Class::SUBN_ADM);
    let stride = sa.map(|sa| sa.stride()).filter(|&stride| stride != 0).unwrap_or(usize::MAX);
    let records = mad.get_mut(offset..).unwrap_or_default().chunks_mut(stride);
    records.for_each(|record| field::blank_keys(fields, record));
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The places that `blank_keys` zeroes in a MAD of this class and attribute, with records of 72 bytes.
    fn blanked(class: u8, attribute: u8, len: usize) -> Vec<usize> {
        let mut before = vec![0xff; len];
        (before[1], before[16], before[17], before[44], before[45]) = (class, 0, attribute, 0, 9);
        let mut after = before.clone();
        blank_keys(&mut after);
        (0..len).filter(|&index| before[index] != after[index]).collect()
    }

    #[test]
    fn keys_go_from_headers_attributes_and_every_record() {
        assert_eq!(blanked(0x81, 0x15, 256), Vec::from_iter((24..32).chain(64..72)));
        assert_eq!(blanked(0x01, 0x20, 256), Vec::from_iter((24..32).chain(72..80)));
        assert_eq!(
            blanked(0x03, 0x12, 207),
            Vec::from_iter((36..44).chain(60..68).chain(132..140).chain(204..207))
        );
        assert_eq!(blanked(0x21, 0x11, 256), Vec::from_iter(24..32));
        assert_eq!(blanked(0x0a, 0x17, 256), Vec::from_iter(24..32));
        assert_eq!(blanked(0x21, 0x12, 256), Vec::from_iter((24..32).chain(64..72)));
        assert_eq!(blanked(0x01, 0x02, 256), Vec::from_iter((24..32).chain(74..128)));
        assert_eq!(blanked(0x04, 0x12, 256), [0; 0]);
    }
}
