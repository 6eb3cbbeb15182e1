//! The record types that can be named on the command line.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    ClassPortInfo,
    Node,
    PortInfo,
    SlToVl,
    PKey,
    VlArbitration,
    InformInfo,
    Link,
    Service,
    Path,
    McMember,
    Lft,
    Mft,
    GuidInfo,
    SwitchInfo,
    SmInfo,
}

/// Each type's name, its short name, and what may follow them.
#[rustfmt::skip]
const KINDS: [(Kind, &str, &str, &str); 16] = [
    (Kind::ClassPortInfo, "ClassPortInfo", "CPI", ""),
    (Kind::Node, "NodeRecord", "NR", "LID"),
    (Kind::PortInfo, "PortInfoRecord", "PIR", "LID/PORT/OPTIONS"),
    (Kind::SlToVl, "SL2VLTableRecord", "SL2VL", "LID/IN_PORT/OUT_PORT"),
    (Kind::PKey, "PKeyTableRecord", "PKTR", "LID/PORT/BLOCK"),
    (Kind::VlArbitration, "VLArbitrationTableRecord", "VLAR", "LID/PORT/BLOCK"),
    (Kind::InformInfo, "InformInfoRecord", "IIR", "SUBSCRIBER_GID"),
    (Kind::Link, "LinkRecord", "LR", "FROM_LID/PORT TO_LID/PORT"),
    (Kind::Service, "ServiceRecord", "SR", ""),
    (Kind::Path, "PathRecord", "PR", "(see the filters)"),
    (Kind::McMember, "MCMemberRecord", "MCMR", "(see the filters)"),
    (Kind::Lft, "LFTRecord", "LFTR", "LID/BLOCK"),
    (Kind::Mft, "MFTRecord", "MFTR", "LID/POSITION/BLOCK"),
    (Kind::GuidInfo, "GUIDInfoRecord", "GIR", "LID/BLOCK"),
    (Kind::SwitchInfo, "SwitchInfoRecord", "SWIR", "LID"),
    (Kind::SmInfo, "SMInfoRecord", "SMIR", "LID"),
];

impl Kind {
    pub(super) fn named(word: &str) -> Option<Self> {
        let is = |name: &str| name.eq_ignore_ascii_case(word);
        let row = KINDS.iter().find(|row| is(row.1) || is(row.2))?;
        Some(row.0)
    }

    pub(super) fn help() -> String {
        let mut help = String::from(
            "Records, in any letter case. Any part of a selection may be left out, and a node's \
             name may stand for a LID:\n",
        );
        for (_, name, short, selection) in KINDS {
            help += format!("  {name:26}{short:7}{selection}").trim_end();
            help.push('\n');
        }
        help
    }
}
