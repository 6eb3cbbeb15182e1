//! What is read from and written to `/dev/simadapter`: `struct frame` of `simadapter.c`.

pub(super) const LEN: usize = 296;

pub(super) type Gid = [u8; 16];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Packet,
    Firmware,
    State,
    IsSm,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Grh {
    pub(super) source: Gid,
    pub(super) destination: Gid,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    pub(super) kind: Kind,
    pub(super) qp: u8,
    pub(super) sl: u8,
    /// The LID of the remote port.
    pub(super) lid: u16,
    pub(super) pkey_index: u16,
    pub(super) grh: Option<Grh>,
    /// A MAD, or a `struct state`.
    pub(super) data: [u8; 256],
}

impl Frame {
    pub(super) fn new(kind: Kind, data: [u8; 256]) -> Self {
        Self { kind, qp: 0, sl: 0, lid: 0, pkey_index: 0, grh: None, data }
    }

    pub(super) fn parse(bytes: &[u8; LEN]) -> Self {
        let gid = |at: usize| bytes[at..at + 16].try_into().unwrap();
        Self {
            kind: [Kind::Packet, Kind::Firmware, Kind::State, Kind::IsSm][usize::from(bytes[0])],
            qp: bytes[1],
            sl: bytes[2],
            lid: u16::from_ne_bytes([bytes[4], bytes[5]]),
            pkey_index: u16::from_ne_bytes([bytes[6], bytes[7]]),
            grh: (bytes[3] != 0).then(|| Grh { source: gid(8), destination: gid(24) }),
            data: bytes[40..].try_into().unwrap(),
        }
    }

    pub(super) fn to_bytes(self) -> Vec<u8> {
        let head = [self.kind as u8, self.qp, self.sl, self.grh.is_some().into()];
        let [source, destination] =
            self.grh.map_or_else(Default::default, |grh| [grh.source, grh.destination]);
        let (lid, pkey_index) = (self.lid.to_ne_bytes(), self.pkey_index.to_ne_bytes());
        [&head[..], &lid, &pkey_index, &source, &destination, &self.data].concat()
    }
}
