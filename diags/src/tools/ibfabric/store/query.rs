//! What a history says of a link, a device or the whole fabric.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context as _, Result, bail, ensure};
use ib_mad::names::{Index, NameMap, is_name};
use rusqlite::{Connection, params};

use super::parts::CableEnd;
use super::{Id, file, first_after, millis, reading, sweep, time};
use crate::cli;

/// A history opened for queries. It does not see sweeps recorded after its first query.
pub(crate) struct Reader {
    db: Connection,
}

/// A node or one of its ports, and the range of sweeps in which it is relevant to a query.
#[derive(Clone, PartialEq)]
pub(crate) struct Span {
    node: Id,
    /// `None` means the node and all its ports.
    port: Option<u8>,
    sweeps: Range<i64>,
}

pub(crate) struct StoredEvent {
    pub(crate) sweep: i64,
    pub(crate) time: SystemTime,
    pub(crate) kind: String,
    pub(crate) message: String,
}

/// The rises of one counter of one port that followed each other closely.
pub(crate) struct Run {
    pub(crate) at: (Id, u8),
    pub(crate) counter: String,
    pub(crate) sweep: i64,
    pub(crate) times: [SystemTime; 2],
    pub(crate) amount: u64,
    pub(crate) was_reset: bool,
    pub(crate) in_reboot: bool,
}

/// Rises that are closer together than this form one run. A run also ends at midnight UTC.
const RUN_GAP_MS: i64 = 30 * 60_000;
const ALWAYS: Range<i64> = 0..i64::MAX;

impl Span {
    fn ports(&self) -> [u8; 2] {
        self.port.map_or([0, u8::MAX], |port| [port, port])
    }

    pub(crate) fn place(&self) -> (Id, Option<u8>) {
        (self.node, self.port)
    }
}

impl Reader {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let db = file::open(path).with_context(|| reading(path))?;
        db.execute_batch("BEGIN")?;
        Ok(Self { db })
    }

    /// The sweeps after one time and up to another.
    pub(crate) fn sweeps(
        &self,
        since: SystemTime,
        until: Option<SystemTime>,
    ) -> Result<Range<i64>> {
        let end = until.map(|until| first_after(&self.db, millis(until))).transpose()?;
        Ok(first_after(&self.db, millis(since))?..end.unwrap_or(i64::MAX))
    }

    /// How many of these sweeps there are, and the times of the first and the last.
    pub(crate) fn census(&self, sweeps: &Range<i64>) -> Result<Option<(usize, [SystemTime; 2])>> {
        let end = |order| {
            sweep(
                &self.db,
                &format!("WHERE id >= ?1 AND id < ?2 ORDER BY id {order}"),
                [sweeps.start, sweeps.end],
            )
        };
        let both = end("ASC")?.zip(end("DESC")?);
        Ok(both.map(|(first, last)| {
            ((last.id - first.id + 1) as usize, [first, last].map(|own| time(own.time_ms)))
        }))
    }

    /// The name of a node: the one in the map, or else its last description.
    pub(crate) fn name(&self, node: Id, names: &NameMap) -> Result<String> {
        let query = "SELECT max(sweep), description FROM name WHERE node = ?1";
        let description: Option<String> = self.db.query_row(query, [node], |row| row.get(1))?;
        let name = names.get(node.guid).map(String::from).or(description);
        Ok(name
            .map(|name| name.trim().to_owned())
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| node.to_string()))
    }

    /// Looks up a name that a node has ever had, a GUID, or a cable's serial number.
    pub(crate) fn resolve(
        &self,
        name: &str,
        port: Option<&str>,
        names: &NameMap,
    ) -> Result<Vec<Span>> {
        let (name, port) = match port {
            Some(adapter) if is_name(adapter) => (format!("{name} {adapter}"), None),
            _ => (name.to_owned(), port.map(cli::number::<u8>).transpose()?),
        };
        let mut query = self.db.prepare("SELECT node, description FROM name")?;
        let all = query
            .query_map([], |row| <(Id, String)>::try_from(row))?
            .collect::<Result<Vec<_>, _>>()?;
        let guid = cli::guid(&name).ok().filter(|_| !is_name(&name));
        let mut nodes: BTreeSet<_> =
            all.iter().map(|own| own.0).filter(|id| Some(id.guid) == guid).collect();
        if nodes.is_empty() {
            // Index only the likely names, since indexing a large fabric takes longer than the
            // query.
            let mut words = name.split(|own: char| !own.is_ascii_alphanumeric());
            let word = words.next().unwrap_or_default().to_lowercase();
            let likely = all.iter().filter(|(id, text)| {
                names.get(id.guid).is_some() || text.to_lowercase().contains(&word)
            });
            let index = Index::new(likely.map(|(id, text)| (*id, id.guid, text)), names);
            nodes.extend(index.resolve(&name).iter().flat_map(|found| found.iter()));
        }
        if nodes.is_empty() {
            let spans = self.places_of(&name)?;
            ensure!(
                !spans.is_empty() && port.is_none(),
                "no node or cable in the history is called {name:?}"
            );
            return Ok(spans);
        }
        let mut has_port = self.db.prepare(
            "SELECT 1 FROM part WHERE node = ?1 AND kind IN ('port', 'cable') AND slot = ?2",
        )?;
        let mut spans = Vec::new();
        for node in nodes {
            if port.is_none() || has_port.exists(params![node, port])? {
                spans.push(Span { node, port, sweeps: ALWAYS });
            }
        }
        if let (Some(port), []) = (port, &spans[..]) {
            bail!("{name:?} has no port {port} in the history");
        }
        Ok(spans)
    }

    /// The ports that have held the cable with this serial number.
    fn places_of(&self, serial: &str) -> Result<Vec<Span>> {
        let mut query = self.db.prepare(
            "SELECT node, slot, since, until FROM part WHERE serial = ?1 ORDER BY 1, 2, 3",
        )?;
        let mut spans = Vec::<Span>::new();
        for row in query.query_map([serial], |row| <(Id, u8, i64, Option<i64>)>::try_from(row))? {
            let (node, port, since, until) = row?;
            let sweeps = since..until.unwrap_or(i64::MAX);
            match spans.last_mut() {
                Some(last) if last.place() == (node, Some(port)) && last.sweeps.end == since => {
                    last.sweeps.end = sweeps.end
                }
                _ => spans.push(Span { node, port: Some(port), sweeps }),
            }
        }
        Ok(spans)
    }

    /// The serial number of the cable in a port, if that is known, and the ports that held it before.
    pub(crate) fn earlier_places(&self, span: &Span) -> Result<Option<(String, Vec<Span>)>> {
        let query = "SELECT max(serial) FROM part INDEXED BY part_key WHERE node = ?1 AND kind = 'phy' AND slot = ?2 AND until IS NULL";
        let serial: Option<String> =
            self.db.query_row(query, params![span.node, span.port], |row| row.get(0))?;
        let Some(serial) = serial else { return Ok(None) };
        let mut places = self.places_of(&serial)?;
        // A twin-port module has its serial number in two ports, so keep only ports it has left.
        let came = places
            .iter()
            .filter(|own| own.place() == span.place())
            .map(|own| own.sweeps.start)
            .max();
        places.retain(|own| own.place() != span.place() && Some(own.sweeps.end) <= came);
        Ok(Some((serial, places)))
    }

    /// The peers of these ports, each with the sweeps during which it was the peer.
    pub(crate) fn far_ends(&self, span: &Span) -> Result<Vec<Span>> {
        let mut ends = Vec::new();
        for end in self.last_peers(span)? {
            let is_near = |own: &Span| {
                own.node == span.node && span.port.is_none_or(|port| own.port == Some(port))
            };
            let back = self.last_peers(&end)?.into_iter().filter(is_near);
            ends.extend(back.map(|near| Span { sweeps: near.sweeps, ..end }));
        }
        Ok(ends)
    }

    /// What these ports were last cabled to. That port may have had another cable since.
    fn last_peers(&self, span: &Span) -> Result<Vec<Span>> {
        let mut query = self.db.prepare(
            "SELECT since, until, data FROM part INDEXED BY part_key
             WHERE node = ?1 AND kind = 'cable' AND slot BETWEEN ?2 AND ?3 ORDER BY slot, since",
        )?;
        let mut ends = Vec::<Span>::new();
        let [first, last] = span.ports();
        for row in query.query_map(params![span.node, first, last], |row| {
            <(i64, Option<i64>, String)>::try_from(row)
        })? {
            let (since, until, data) = row?;
            let (node, port) = serde_json::from_str::<CableEnd>(&data)?.peer;
            let sweeps =
                since.max(span.sweeps.start)..until.unwrap_or(i64::MAX).min(span.sweeps.end);
            match ends.last_mut() {
                _ if sweeps.is_empty() => {}
                Some(end) if end.place() == (node, Some(port)) && end.sweeps.end == since => {
                    end.sweeps.end = sweeps.end
                }
                _ => ends.push(Span { node, port: Some(port), sweeps }),
            }
        }
        Ok(ends)
    }

    /// The events of these sweeps, in their order: those at these places, or else all.
    pub(crate) fn events(
        &self,
        spans: Option<&[Span]>,
        sweeps: &Range<i64>,
    ) -> Result<Vec<StoredEvent>> {
        let query = "SELECT event.id, sweep, time_ms, kind, message FROM";
        let filter = "CROSS JOIN sweep ON sweep.id = sweep WHERE sweep >= ?1 AND sweep < ?2";
        let at = "place CROSS JOIN event ON event.id = event";
        let mut events = BTreeMap::new();
        self.each_row(
            [
                &format!("{query} event {filter}"),
                &format!("{query} {at} {filter} AND node = ?3 AND port BETWEEN ?4 AND ?5"),
            ],
            spans,
            sweeps,
            |row| {
                let (id, sweep, millis, kind, message): (i64, _, _, _, _) = row.try_into()?;
                events.insert(id, StoredEvent { sweep, time: time(millis), kind, message });
                Ok(())
            },
        )?;
        Ok(events.into_values().collect())
    }

    /// The runs of counter rises in these sweeps, at these places or else everywhere.
    pub(crate) fn runs(&self, spans: Option<&[Span]>, sweeps: &Range<i64>) -> Result<Vec<Run>> {
        let query = "SELECT node, port, counter, sweep, time_ms, amount, was_reset, in_reboot
            FROM rise CROSS JOIN sweep ON sweep.id = sweep WHERE sweep >= ?1 AND sweep < ?2";
        let at = "AND node = ?3 AND port BETWEEN ?4 AND ?5 ORDER BY port, sweep";
        let (mut runs, mut latest) = (Vec::<Run>::new(), HashMap::new());
        let mut seen = std::collections::HashSet::new();
        self.each_row(
            [&format!("{query} ORDER BY sweep"), &format!("{query} {at}")],
            spans,
            sweeps,
            |row| {
                let (node, port, counter, sweep, now, amount, was_reset, in_reboot): (
                    Id,
                    u8,
                    String,
                    i64,
                    i64,
                    i64,
                    bool,
                    bool,
                ) = row.try_into()?;
                let (amount, count) = (amount.unsigned_abs(), latest.len());
                let (series, last) =
                    latest.entry((node, port, counter.clone())).or_insert((count, None));
                // Spans overlap where a cable joins two of the ports that are asked about.
                if spans.is_some() && !seen.insert((*series, sweep)) {
                    return Ok(());
                }
                let goes_on = |run: &&mut Run| {
                    let [first, last] = run.times.map(millis);
                    let is_close = (0..RUN_GAP_MS).contains(&(now - last))
                        && first / super::DAY_MS == now / super::DAY_MS;
                    is_close && !was_reset && run.amount > 0 && run.in_reboot == in_reboot
                };
                match last.map(|index: usize| &mut runs[index]).filter(goes_on) {
                    Some(run) => {
                        (run.amount, run.times[1]) = (run.amount.saturating_add(amount), time(now))
                    }
                    None => {
                        *last = Some(runs.len());
                        runs.push(Run {
                            at: (node, port),
                            counter,
                            sweep,
                            times: [time(now); 2],
                            amount,
                            was_reset,
                            in_reboot,
                        });
                    }
                }
                Ok(())
            },
        )?;
        Ok(runs)
    }

    /// Runs the first query for the whole fabric, or the second for each span.
    fn each_row(
        &self,
        [whole, of_span]: [&str; 2],
        spans: Option<&[Span]>,
        sweeps: &Range<i64>,
        mut take: impl FnMut(&rusqlite::Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let Some(spans) = spans else {
            return self
                .db
                .prepare(whole)?
                .query_and_then([sweeps.start, sweeps.end], take)?
                .collect();
        };
        let mut query = self.db.prepare(of_span)?;
        for span in spans {
            let (start, end) =
                (sweeps.start.max(span.sweeps.start), sweeps.end.min(span.sweeps.end));
            let [first, last] = span.ports();
            query
                .query_and_then(params![start, end, span.node, first, last], &mut take)?
                .collect::<Result<()>>()?;
        }
        Ok(())
    }

    /// Records `--forget`: checks stop reporting these places' lost links and past errors.
    pub(crate) fn forget(self, spans: &[Span]) -> Result<()> {
        let mut spans = spans.to_vec();
        for span in spans.clone() {
            spans.extend(self.far_ends(&span)?);
        }
        // A reader's view may be out of date, so the write needs a transaction of its own.
        self.db.execute_batch("COMMIT; BEGIN IMMEDIATE")?;
        for span in spans.iter().filter(|span| span.sweeps.end == i64::MAX) {
            let row = params![span.node, span.port.unwrap_or(0), millis(SystemTime::now())];
            self.db.execute("INSERT INTO forgotten VALUES (?1, ?2, ?3)", row)?;
        }
        Ok(self.db.execute_batch("COMMIT")?)
    }
}
