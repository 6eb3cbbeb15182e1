//! Taking over the terminal, and giving it back as it was.

use std::io;

use ratatui::DefaultTerminal;

/// Enters raw mode on the alternate screen. A panic on any thread leaves both before its message is
/// printed, and dropping the result shows the cursor.
pub(super) fn take_over() -> io::Result<DefaultTerminal> {
    ratatui::try_init().inspect_err(|_| drop(ratatui::try_restore()))
}

pub(super) fn restore(mut terminal: DefaultTerminal) -> io::Result<()> {
    ratatui::try_restore().and_then(|()| terminal.show_cursor())
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    const IS_CHILD: &str = "IB_TEST_IN_TERMINAL";

    /// The test runs itself again, in a terminal that `script` makes and records.
    #[test]
    fn a_panic_gives_the_terminal_back() {
        if std::env::var_os(IS_CHILD).is_some() {
            let mut terminal = take_over().unwrap();
            terminal.draw(|frame| frame.render_widget("drawn", frame.area())).unwrap();
            panic!("planted");
        }
        let line = r#"stty cols 80 rows 24; before=$(stty -g)
                      "$TESTS" a_panic_gives_the_terminal_back --nocapture
                      [ "$before" = "$(stty -g)" ] && echo restored"#;
        let mut script = Command::new("script");
        script.args(["-qc", line, "/dev/null"]).env("SHELL", "/bin/sh").stdin(Stdio::null());
        script.env(IS_CHILD, "1").env("TESTS", std::env::current_exe().unwrap());
        let screen = String::from_utf8_lossy(&script.output().unwrap().stdout).into_owned();

        let [enter, leave, show_cursor] = ["\x1b[?1049h", "\x1b[?1049l", "\x1b[?25h"];
        let mut rest = screen.as_str();
        for step in [enter, "drawn", leave, "planted", show_cursor, "restored"] {
            (_, rest) =
                rest.split_once(step).unwrap_or_else(|| panic!("no {step:?} in {screen:?}"));
        }
    }
}
