//! The columns of a table as its user names them.

use std::str::FromStr;

use super::columns::{Basis, Columns};
use crate::analysis::import::Error;
use crate::subnet::names::fold;

/// The columns of a table, as its user names them: `DEVICE,PORT,DEVICE,PORT`, and then any that
/// hold a width or speed. Each is a heading, or a number from 1. A port may be `ADAPTER+PORT`.
/// All other columns are notes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColumnNames(Vec<String>);

impl FromStr for ColumnNames {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let names: Vec<_> = text.split(',').map(fold).collect();
        match names.len() >= 4 && !names.iter().any(String::is_empty) {
            true => Ok(Self(names)),
            false => {
                Err(Error::unfit("give DEVICE,PORT,DEVICE,PORT, each by its heading or its number"))
            }
        }
    }
}

impl ColumnNames {
    /// The named columns, if this row has all that are named by heading. A heading that is named
    /// twice means its first column, and then its second.
    pub(super) fn find_in(&self, row: &[&str]) -> Option<Columns> {
        let (headings, mut taken) = (Vec::from_iter(row.iter().map(|cell| fold(cell))), Vec::new());
        let mut find = |name: &str| {
            let is_it = |index: &usize| {
                let heading = headings[*index].as_str();
                let bare = heading.trim_start_matches('#').trim_start_matches("fields:");
                [heading, bare].contains(&name) && !taken.contains(index)
            };
            let number = name.parse::<u16>().ok().and_then(|number| number.checked_sub(1));
            let found = number.map(usize::from).or_else(|| (0..row.len()).find(is_it))?;
            taken.push(found);
            Some(found)
        };
        let mut columns = Columns::new(Basis::Names, [0; 2], [0; 2]);
        for (side, pair) in self.0[..4].chunks(2).enumerate() {
            columns.devices[side] = find(&pair[0])?;
            (columns.adapters[side], columns.ports[side]) = match find(&pair[1]) {
                Some(port) => (None, port),
                None => {
                    let (adapter, port) = pair[1].split_once('+')?;
                    (Some(find(adapter.trim())?), find(port.trim())?)
                }
            };
        }
        columns.rates = self.0[4..].iter().map(|name| find(name)).collect::<Option<_>>()?;
        columns.rates.sort_unstable();
        let is_headed = self.0.iter().any(|name| name.contains(char::is_alphabetic));
        Some(if is_headed { columns.headed(row) } else { columns })
    }
}
