//! `dump_fts`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::dump_fts::TOOL.main()
}
