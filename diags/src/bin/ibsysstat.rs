//! `ibsysstat`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibsysstat::TOOL.main()
}
