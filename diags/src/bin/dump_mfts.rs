//! `dump_mfts`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::dump_mfts::TOOL.main()
}
