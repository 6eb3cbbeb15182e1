//! Forwarding tables in the C tools' format, which OpenSM's file routing reads.

use std::io::{self, Write};

use ib_mad::routing::{MulticastTable, UnicastTable};
use ib_mad::{Guid, Lid};

use super::{Destination, Destinations, Dump, TableArgs};

pub(super) fn unicast(
    out: &mut impl Write,
    args: &TableArgs,
    dumps: &[Dump<UnicastTable>],
    destinations: Option<&Destinations>,
) -> io::Result<()> {
    let legend = destinations.map(Legend::new);
    for dump in dumps {
        heading(out, "Unicast lids", dump)?;
        writeln!(out, "  Lid  Out   Destination\n       Port     Info ")?;
        let (mut count, mut paths) = (0, Paths::default());
        for (lid, port, valid) in dump.entries(args) {
            out.write_all(&entry(lid, port))?;
            if let Some(legend) = &legend {
                legend.write(out, &mut paths, lid, valid)?;
            }
            out.write_all(b"\n")?;
            count += 1;
        }
        footer(out, args, count, "lids")?;
    }
    Ok(())
}

/// `0x002a 007 `. A large fabric has millions of these, for which `write!` is too slow.
fn entry(Lid(lid): Lid, port: u8) -> [u8; 11] {
    let hex = |shift: u16| b"0123456789abcdef"[usize::from(lid >> shift & 0xf)];
    let [a, b, c] = [100, 10, 1].map(|unit| b'0' + port / unit % 10);
    [b'0', b'x', hex(12), hex(8), hex(4), hex(0), b' ', a, b, c, b' ']
}

/// The destination text for each LID, formatted once for all switches.
struct Legend<'a> {
    by_lid: Vec<Option<(&'a Destination, String)>>,
    unknown: &'static str,
}

/// The LID range of the last port printed. Its LIDs after the first are printed as `path #N`. As in
/// the C tools the range starts out as LID 0, so `-a` shows LID 0 as a path without a GUID.
#[derive(Default)]
struct Paths {
    base: u32,
    last: u32,
    port_guid: Option<Guid>,
}

impl<'a> Legend<'a> {
    fn new(destinations: &'a Destinations) -> Self {
        let words = |to: &'a Destination| {
            let Destination { node_type, port_guid, name, .. } = to;
            (to, format!(": ({node_type} portguid {port_guid}: '{name}')"))
        };
        let by_lid = destinations.by_lid.iter();
        Self {
            by_lid: by_lid.map(|to| to.as_ref().map(words)).collect(),
            unknown: destinations.unknown,
        }
    }

    fn write(
        &self,
        out: &mut impl Write,
        paths: &mut Paths,
        lid: Lid,
        valid: bool,
    ) -> io::Result<()> {
        let number = u32::from(lid.0);
        if (paths.base..=paths.last).contains(&number) {
            let (path, of) = (number - paths.base + 1, paths.last - paths.base + 1);
            return match paths.port_guid {
                _ if !valid => write!(out, ": (path #{} - illegal port)", path - 1),
                None => write!(out, ": (path #{path} out of {of})"),
                Some(guid) => write!(out, ": (path #{path} out of {of}: portguid {guid})"),
            };
        }
        match self.by_lid.get(usize::from(lid.0)) {
            _ if !valid => out.write_all(b": (illegal port)"),
            Some(Some((to, words))) => {
                let base = to.base_lid.0.into();
                *paths =
                    Paths { base, last: base + (1 << to.lmc) - 1, port_guid: Some(to.port_guid) };
                out.write_all(words.as_bytes())
            }
            _ => write!(out, ": ({})", self.unknown),
        }
    }
}

pub(super) fn multicast(
    out: &mut impl Write,
    args: &TableArgs,
    verbose: bool,
    dumps: &[Dump<MulticastTable>],
) -> io::Result<()> {
    for dump in dumps {
        let (info, num_ports) = (dump.switch.info, dump.switch.node.num_ports());
        heading(out, "Multicast mlids", dump)?;
        match args.brief {
            true => writeln!(out, " MLid       Port Mask")?,
            false => ruler(out, num_ports)?,
        }
        if verbose {
            let (capacity, top) = (info.multicast_fdb_cap(), info.multicast_fdb_top());
            writeln!(out, "Switch multicast mlid capability is {capacity} top is 0x{top:x}")?;
        }
        let mut count = 0;
        for (mlid, ports) in dump.entries(args) {
            write!(out, "0x{mlid:04x}      ")?;
            let mark = |port| if ports.contains(port) { b"x " } else { b"  " };
            match args.brief {
                true => ports.masks().iter().try_for_each(|mask| write!(out, "{mask:04x}"))?,
                false => (0..=num_ports).try_for_each(|port| out.write_all(mark(port)))?,
            }
            writeln!(out)?;
            count += 1;
        }
        footer(out, args, count, "mlids")?;
    }
    Ok(())
}

/// The port numbers above the grid: tens, then units.
fn ruler(out: &mut impl Write, num_ports: u8) -> io::Result<()> {
    if num_ports > 9 {
        write!(out, "            ")?;
        for port in 0..=num_ports {
            // From port 100 on, the C tools go on through ASCII: `:`, `;` and so forth.
            let tens = if port % 10 == 0 { b'0' + port / 10 } else { b' ' };
            out.write_all(&[tens, b' '])?;
        }
        writeln!(out)?;
    }
    write!(out, "     Ports: ")?;
    (0..=num_ports).try_for_each(|port| write!(out, "{} ", port % 10))?;
    writeln!(out, "\n MLid")
}

fn heading<T>(out: &mut impl Write, title: &str, dump: &Dump<T>) -> io::Result<()> {
    let Dump { switch, name, lids, .. } = dump;
    writeln!(
        out,
        "{title} [{:#x}-{:#x}] of switch {} guid {} ({name}):",
        lids.start(),
        lids.end(),
        switch.heading,
        switch.node.node_guid()
    )
}

fn footer(out: &mut impl Write, args: &TableArgs, count: usize, what: &str) -> io::Result<()> {
    let valid = if args.all { "" } else { "valid " };
    writeln!(out, "{count} {valid}{what} dumped ")
}
