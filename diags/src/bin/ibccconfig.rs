//! `ibccconfig`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibccconfig::TOOL.main()
}
