//! `ibstat`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibstat::TOOL.main()
}
