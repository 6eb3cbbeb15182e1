//! Reads the Markdown files of the checkout, and keeps the generated ones up to date.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fs};

use similar::TextDiff;

const WRITE: &str = "IB_TESTS_WRITE_MANUAL";

/// A Markdown file.
pub(crate) struct Page {
    /// Its path from the top of the checkout.
    pub(crate) path: String,
    pub(crate) text: String,
}

/// A fenced block of code.
pub(crate) struct Block {
    /// The path of its page.
    pub(crate) page: String,
    /// The number of its opening line.
    pub(crate) line: usize,
    /// What follows the opening fence, such as `rust,no_run`.
    pub(crate) language: String,
    pub(crate) text: String,
}

/// The full path of a file of the checkout.
pub(crate) fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Keeps a test from reading a page that another test has half written.
fn lock() -> MutexGuard<'static, ()> {
    static FILES: Mutex<()> = Mutex::new(());
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The text of a file of the checkout.
pub(crate) fn read(path: &str) -> String {
    let _lock = lock();
    fs::read_to_string(in_checkout(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// The paths of the files below `folder` that end in `suffix`. `folder` is empty or ends in `/`.
/// Hidden folders and cargo's target folders are left out.
pub(crate) fn files(folder: &str, suffix: &str) -> Vec<String> {
    let mut found = Vec::new();
    for entry in fs::read_dir(in_checkout(folder)).unwrap().map(Result::unwrap) {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') || name == "target" || entry.path().join("CACHEDIR.TAG").exists() {
            continue;
        }
        if entry.file_type().unwrap().is_dir() {
            found.extend(files(&format!("{folder}{name}/"), suffix));
        } else if name.ends_with(suffix) {
            found.push(format!("{folder}{name}"));
        }
    }
    found.sort();
    found
}

/// Fails unless the page has this text, or writes the page if the environment asks for that.
pub(crate) fn assert_current(path: &str, text: &str) {
    if env::var_os(WRITE).is_some() {
        let _lock = lock();
        return fs::write(in_checkout(path), text).unwrap();
    }
    let old = read(path);
    assert!(
        old == text,
        "{path} is out of date: run this test with {WRITE}=1\n{}",
        TextDiff::from_lines(old.as_str(), text).unified_diff().context_radius(0)
    );
}

/// The title of a generated page, and a note for anyone who is about to edit the page.
pub(crate) fn generated_title(title: &str, source: &str) -> String {
    format!(
        "# {title}\n\n<!-- Generated from {source}. Do not edit: run \
         `{WRITE}=1 cargo test -p ib-tests --test manual`. -->\n\n"
    )
}

/// Plain text as Markdown. Anything between backticks stays code.
pub(crate) fn escape(text: &str) -> String {
    let escape_prose = |(index, part): (usize, &str)| match index % 2 {
        0 => part.replace('<', "&lt;").replace('*', "\\*"),
        _ => part.to_owned(),
    };
    Vec::from_iter(text.split('`').enumerate().map(escape_prose)).join("`")
}

/// Words as code, separated by commas.
pub(crate) fn code_list(words: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    Vec::from_iter(words.into_iter().map(|word| format!("`{word}`"))).join(", ")
}

impl Page {
    pub(crate) fn open(path: &str) -> Self {
        Self { path: path.into(), text: read(path) }
    }

    pub(crate) fn all() -> Vec<Self> {
        files("", ".md").iter().map(|path| Self::open(path)).collect()
    }

    /// The numbered lines that are outside the blocks, and the blocks.
    pub(crate) fn split(&self) -> (Vec<(usize, &str)>, Vec<Block>) {
        let (mut prose, mut blocks) = (Vec::new(), Vec::new());
        let mut lines = (1..).zip(self.text.lines());
        while let Some((number, line)) = lines.next() {
            let Some(language) = line.trim_start().strip_prefix("```") else {
                prose.push((number, line));
                continue;
            };
            let indent = &line[..line.len() - line.trim_start().len()];
            let inside = lines.by_ref().map(|(_, line)| line.strip_prefix(indent).unwrap_or(line));
            let text = inside.take_while(|line| *line != "```").flat_map(|line| [line, "\n"]);
            let (page, language) = (self.path.clone(), language.into());
            blocks.push(Block { page, line: number, language, text: text.collect() });
        }
        (prose, blocks)
    }
}

impl Block {
    /// The blocks of all pages in one language.
    pub(crate) fn all(language: &str) -> Vec<Self> {
        let mut blocks = Vec::from_iter(Page::all().iter().flat_map(|page| page.split().1));
        blocks.retain(|block| block.language.split(',').next() == Some(language));
        assert!(!blocks.is_empty(), "the manual has no {language} block");
        blocks
    }

    /// Its page and line, for a message.
    pub(crate) fn place(&self) -> String {
        format!("{}:{}", self.page, self.line)
    }
}
