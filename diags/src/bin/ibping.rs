//! `ibping`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibping::TOOL.main()
}
