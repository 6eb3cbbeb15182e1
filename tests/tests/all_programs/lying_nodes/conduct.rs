//! Read-only command lines, and the assertions that each must pass whatever the fabric replies. The
//! fuzz targets use this file too.

use std::path::Path;
use std::sync::LazyLock;

use ib_tests::Run;
use ib_tests::fake::{Fake, Network, Node};

/// Command lines that sweep the whole fabric. `@` stands for a scratch folder.
pub(crate) const SWEEPS: &[&str] = &[
    "ibnetdiscover",
    "ibnetdiscover --full --grouping",
    "ibnetdiscover --ports",
    "ibnetdiscover --list --show",
    "ibnetdiscover --cache @/now.cache",
    "ibnetdiscover --diff @/before.cache",
    "iblinkinfo",
    "iblinkinfo --line --additional",
    "iblinkinfo --diff @/before.cache",
    "ibnodes",
    "ibhosts",
    "ibswitches",
    "ibrouters",
    "ibqueryerrors --report-port --data --details",
    "ibqueryerrors --counters",
    "dump_fts",
    "dump_lfts -n",
    "dump_mfts",
    "ibfabric check -v --routes --plan @/before.snap --since @/before.snap",
    "ibfabric snapshot --routes @/now.snap",
    "ibfabric diff @/before.snap",
    "ibfabric export --once",
    "ibfabric report --routes @/now.html",
];

/// Command lines that query a few nodes of the lab.
pub(crate) const QUERIES: &[&str] = &[
    "ibroute 12",
    "ibroute -M 12",
    "ibtracert 1 5",
    "ibtracert -m 0xc000 1 5",
    "ibaddr gpu04",
    "ibccquery SP 12",
    "ibsysstat 5 host",
    "vendstat -N 12",
    "ibportstate 12 3",
    "perfquery -a 12",
    "perfquery -l -x 12",
    "saquery",
    "saquery -N",
    "saquery -O 5",
    "saquery --src-to-dst 1:5",
    "sminfo",
    "smpdump -s 5 0x10",
    "smpquery nodedesc 5",
    "smpquery portinfo 12 3",
    "smpquery pkeys 5",
    "smpquery guids 5",
];

/// [`Fake::lab`], but its text is parsed only once.
pub(crate) fn lab() -> Fake {
    static LAB: LazyLock<Network> = LazyLock::new(|| Fake::lab().change(|lab| lab.clone()));

    let fake = Fake::without_sm([Node::adapter("none", 1)], []);
    fake.change(|network| *network = LAB.clone());
    fake
}

/// Saves the files that the command lines compare with.
pub(crate) fn remember(fake: &Fake, folder: &Path) {
    for line in ["ibnetdiscover --cache @/before.cache", "ibfabric snapshot --routes @/before.snap"]
    {
        run(fake, folder, line).assert_ok();
    }
}

/// A command line, and the same with `--json` if it has that form.
pub(crate) fn forms(line: &str) -> impl Iterator<Item = String> + Clone {
    let json = (!line.starts_with("ibfabric export")).then(|| format!("{line} --json"));
    [line.to_owned()].into_iter().chain(json)
}

/// Runs a command line. It asserts that the program sends no Set, gives a reason if it fails, and
/// prints no terminal control characters.
pub(crate) fn run(fake: &Fake, folder: &Path, line: &str) -> Run {
    let run = fake.ours(&line.replace('@', &folder.to_string_lossy()));
    fake.take_requests();
    run.assert_no_set();
    // Only the whole line counts, since an error may quote input that contains `--help`.
    let is_usage = run.err.lines().any(|line| line == "For more information, try '--help'.");
    assert!(!is_usage, "a bad command line: {run}");
    let is_mute = run.out.is_empty() && run.err.is_empty();
    assert!(run.status == 0 || !is_mute, "no reason given: {run}");
    for text in [&run.out, &run.err] {
        let bad = text.lines().find(|line| line.contains(steers));
        assert!(bad.is_none(), "`{line}` printed {bad:?}");
        assert!(!text.contains('\r'), "`{line}` printed a carriage return");
    }
    if line.ends_with("--json") {
        run.json();
    }
    run
}

/// Whether a character moves the cursor or reorders text. The tools print tabs of their own.
fn steers(character: char) -> bool {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (character.is_control() && character != '\t')
}
