//! Ways to compare two programs' output.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use similar::TextDiff;

/// How strictly two outputs are compared. Every view ignores what changes from run to run: dates,
/// traffic counters and the subnet manager's activity count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// All other bytes must be equal.
    Exact,
    /// The lines may come in any order, or the tables if the output is a dump of forwarding tables.
    /// Directed routes are ignored, since the two programs may reach a node by different routes.
    AnyOrder,
    /// The blocks between empty lines may come in any order.
    ByBlock,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static CHANGING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"generated on .*|activity count \d+|ActCount\.+\d+|",
        r"(Port[A-Za-z]*(?:Data|Pkts)(?::\.+| == ))\d+(?: \([^)]*\))?"
    ))
});
static ROUTE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(dlid \d+;) [\d,]+"));

impl View {
    /// A unified diff of the two texts as this view sees them, if they differ.
    pub fn diff(self, reference: &str, ours: &str) -> Option<String> {
        let (reference, ours) = (self.apply(reference), self.apply(ours));
        (reference != ours).then(|| {
            TextDiff::configure()
                .timeout(Duration::from_secs(2))
                .diff_lines(&reference, &ours)
                .unified_diff()
                .context_radius(1)
                .header("reference", "ours")
                .to_string()
        })
    }

    fn apply(self, text: &str) -> String {
        const TABLE: &str = "Unicast lids";
        let text = CHANGING.replace_all(text, "$1");
        match self {
            Self::Exact => text.into_owned(),
            Self::ByBlock => sorted(&text, "\n\n"),
            Self::AnyOrder => {
                let separator = if text.starts_with(TABLE) { TABLE } else { "\n" };
                sorted(&ROUTE.replace_all(&text, "$1"), separator)
            }
        }
    }
}

fn sorted(text: &str, separator: &str) -> String {
    let parts = text.split(separator);
    let mut parts: Vec<_> = parts.map(|part| part.trim_matches('\n')).collect();
    parts.sort_unstable();
    parts.join(if separator == "\n" { "\n" } else { "\n\n" }) + "\n"
}
