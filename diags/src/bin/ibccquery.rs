//! `ibccquery`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibccquery::TOOL.main()
}
