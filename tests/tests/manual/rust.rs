//! Every `rust` block of the manual compiles.
//!
//! A block must either be on a page that rustdoc tests, or be a copy of code that cargo builds: a
//! part of an example, or of `snippets.rs`, which gives fragments the variables that they need.

use crate::assert_none;
use crate::page::{Block, files, read};

/// The pages that rustdoc tests, each with the file that includes it.
const DOCTESTS: [(&str, &str); 5] = [
    ("diags/README.md", "diags/src/lib.rs"),
    ("mad/README.md", "mad/src/lib.rs"),
    ("umad/README.md", "umad/src/lib.rs"),
    ("verbs/README.md", "verbs/src/lib.rs"),
    ("docs/guide/verbs.md", "tests/guest/src/lib.rs"),
];

const SNIPPETS: &str = "tests/tests/manual/snippets.rs";

/// Code without its indentation, and with a line end on both sides of every line.
fn unindented(code: &str) -> String {
    String::from_iter(code.lines().flat_map(|line| ["\n", line.trim()])) + "\n"
}

#[test]
fn every_block_is_compiled() {
    for (page, source) in DOCTESTS {
        let included = format!("/{}\")", page.rsplit('/').next().unwrap());
        assert!(read(source).contains(&included), "{source} does not include {page}");
    }
    let paths = [files("examples/", ".rs"), files("verbs/examples/", ".rs"), vec![SNIPPETS.into()]];
    let compiled = Vec::from_iter(paths.concat().iter().map(|path| unindented(&read(path))));

    let is_compiled = |block: &Block| {
        let is_doctest = DOCTESTS.iter().any(|(page, _)| *page == block.page);
        let code = unindented(&block.text);
        (is_doctest && !block.language.contains("ignore"))
            || compiled.iter().any(|file| file.contains(&code))
    };
    let others = Block::all("rust").into_iter().filter(|block| !is_compiled(block));
    assert_none(others.map(|block| format!("{}: copy this block into {SNIPPETS}", block.place())));
}
