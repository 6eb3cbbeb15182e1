//! The one-letter options that choose a query. Of two that disagree, the later counts.

use clap::{Arg, ArgAction, ArgMatches, Command};

use super::kind::Kind;

/// What to print of the NodeRecords.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NodeForm {
    Whole,
    Adapters,
    Lids,
    FirstLid,
    Guids,
    NameOfLid,
    NameOfGuid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Listing {
    Nodes(NodeForm),
    ClassPortInfo,
    Managers,
    Groups,
    Members,
}

#[derive(Clone, Copy)]
enum Choice {
    Kind(Kind),
    List(Listing),
}

const fn nodes(form: NodeForm) -> Choice {
    Choice::List(Listing::Nodes(form))
}

#[rustfmt::skip]
const FLAGS: [(char, &str, Choice, &str); 15] = [
    ('N', "N", nodes(NodeForm::Whole), "Show all nodes, or those of the given name"),
    ('D', "list", nodes(NodeForm::Adapters), "List each adapter port's LID and name"),
    ('L', "L", nodes(NodeForm::Lids), "Print the LIDs that have the given name"),
    ('l', "l", nodes(NodeForm::FirstLid), "Print only the first LID that has the given name"),
    ('G', "G", nodes(NodeForm::Guids), "Print the port GUIDs that have the given name"),
    ('O', "O", nodes(NodeForm::NameOfLid), "Print the name of the given LID"),
    ('U', "U", nodes(NodeForm::NameOfGuid), "Print the name of the given port GUID"),
    ('c', "c", Choice::List(Listing::ClassPortInfo), "Show the SA's ClassPortInfo, which says what it supports"),
    ('s', "s", Choice::List(Listing::Managers), "Show the ports with IsSM or IsSMdisabled set"),
    ('g', "g", Choice::List(Listing::Groups), "Show the multicast groups"),
    ('m', "m", Choice::List(Listing::Members), "Show the members of all groups, or of the given multicast LID"),
    ('p', "p", Choice::Kind(Kind::Path), "Show PathRecords"),
    ('x', "x", Choice::Kind(Kind::Link), "Show LinkRecords"),
    ('S', "S", Choice::Kind(Kind::Service), "Show ServiceRecords"),
    ('I', "I", Choice::Kind(Kind::InformInfo), "Show InformInfoRecords"),
];

/// The chosen query. A listing takes precedence over a record type, whatever their order.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mode {
    pub(super) listing: Option<Listing>,
    pub(super) kind: Option<Kind>,
}

impl clap::Args for Mode {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.map(|(short, long, _, help)| {
            let flag = Arg::new(long).short(short).long(long).help(help);
            flag.action(ArgAction::SetTrue)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Mode {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut mode = Self::default();
        mode.update_from_arg_matches(matches).map(|()| mode)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        let mut given: Vec<_> = FLAGS.iter().filter(|f| matches.get_flag(f.1)).collect();
        given.sort_by_key(|flag| matches.index_of(flag.1));
        for &(_, _, choice, _) in given {
            match (choice, self.listing) {
                (Choice::Kind(kind), _) => self.kind = Some(kind),
                // -N keeps the form that an earlier option chose.
                (Choice::List(Listing::Nodes(NodeForm::Whole)), Some(Listing::Nodes(_))) => {}
                (Choice::List(listing), _) => self.listing = Some(listing),
            }
        }
        Ok(())
    }
}
