//! `dump_lfts`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::dump_lfts::TOOL.main()
}
