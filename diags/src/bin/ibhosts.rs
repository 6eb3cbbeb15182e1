//! `ibhosts`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibhosts::TOOL.main()
}
