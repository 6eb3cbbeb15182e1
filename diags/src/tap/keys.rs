//! Taking the keys out of a MAD.

use ib_mad::field::{Field, Value};
use ib_mad::header::{MadHeader, SaHeader, Smp};
use ib_mad::sa::{InformInfoRecord, PortInfoRecord, ServiceRecord, SmInfoRecord};
use ib_mad::smp::{PortInfo, SmInfo};
use ib_mad::{Attribute, Class, Layout};

const M_KEY: &Field = Smp::field("m_key").unwrap();

const fn entry<A: Attribute>() -> (Class, u16, &'static [Field]) {
    (A::CLASS, A::ID, A::FIELDS)
}

/// The attributes that have secret fields.
const KEYED: [(Class, u16, &[Field]); 6] = [
    entry::<PortInfo>(),
    entry::<SmInfo>(),
    entry::<InformInfoRecord>(),
    entry::<PortInfoRecord>(),
    entry::<ServiceRecord>(),
    entry::<SmInfoRecord>(),
];

/// Zeroes the keys in the header and in the attribute, or in each record of a table.
pub(super) fn blank(mad: &mut [u8]) {
    let Ok(header) = MadHeader::from_bytes(mad) else {
        return;
    };
    let (mut class, mut stride) = (header.class(), 0);
    if class.is_smp() {
        class = Class::SUBN;
        M_KEY.set_number(mad, 0);
    } else if class == Class::SUBN_ADM {
        stride = SaHeader::from_bytes(mad).map_or(0, |sa| usize::from(sa.attribute_offset()) * 8);
        blank_fields(SaHeader::FIELDS, mad);
    }
    let keyed = KEYED.iter().find(|&&(of, id, _)| (of, id) == (class, header.attribute_id()));
    if let (Some((.., fields)), Some(data)) = (keyed, mad.get_mut(class.data_range().start..)) {
        let stride = if stride == 0 { usize::MAX } else { stride };
        data.chunks_mut(stride).for_each(|record| blank_fields(fields, record));
    }
}

/// The bytes may end anywhere, as those of a cut table do.
fn blank_fields(fields: &[Field], bytes: &mut [u8]) {
    for field in fields {
        let Some(rest) = bytes.get_mut(field.offset() / 8..) else {
            continue;
        };
        if field.is_secret() {
            rest.iter_mut().take(field.width().div_ceil(8)).for_each(|byte| *byte = 0);
        } else if let Value::Nested(inner, _) = field.value(&[]) {
            blank_fields(inner, rest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The places that `blank` zeroes in a MAD of this class and attribute, with records of 72 bytes.
    fn blanked(class: u8, attribute: u8, len: usize) -> Vec<usize> {
        let mut before = vec![0xff; len];
        (before[1], before[16], before[17], before[44], before[45]) = (class, 0, attribute, 0, 9);
        let mut after = before.clone();
        blank(&mut after);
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
        assert_eq!(blanked(0x04, 0x12, 256), [0; 0]);
    }
}
