//! The word on a command line that says what a program is to do.

use anyhow::{Context, Result};

/// One row of a program's table of operations.
pub(crate) struct Operation<W> {
    pub(crate) name: &'static str,
    pub(crate) short: &'static str,
    /// What follows the address, as the help shows it.
    pub(crate) arguments: &'static str,
    pub(crate) work: W,
}

impl<W> Operation<W> {
    pub(crate) const fn new(
        name: &'static str,
        short: &'static str,
        arguments: &'static str,
        work: W,
    ) -> Self {
        Self { name, short, arguments, work }
    }

    /// The row with this name or short name, in any letter case.
    pub(crate) fn find<'a>(table: &'a [Self], word: &str) -> Result<&'a Self> {
        let is_meant = |name: &str| name.eq_ignore_ascii_case(word);
        table.iter().find(|row| is_meant(row.name) || is_meant(row.short)).with_context(|| {
            let names = Vec::from_iter(table.iter().map(|row| row.name)).join(", ");
            format!("{word:?} is not one of the operations {names}")
        })
    }

    /// The end of the help: the table, and then the examples.
    pub(crate) fn help(table: &[Self], examples: &str) -> String {
        let width = |of: fn(&Self) -> &str| table.iter().map(|row| of(row).len() + 2).max();
        let long = width(|row| row.name).unwrap_or(0);
        let brief = width(|row| row.short).unwrap_or(0);
        let mut help = String::from("Operations, in any letter case:\n");
        for Self { name, short, arguments, .. } in table {
            help += format!("  {name:long$}{short:brief$}ADDRESS {arguments}").trim_end();
            help.push('\n');
        }
        format!("{help}\n{examples}")
    }
}
