//! `saquery`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::saquery::TOOL.main()
}
