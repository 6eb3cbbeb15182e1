//! `smpquery`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::smpquery::TOOL.main()
}
