//! `perfquery`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::perfquery::TOOL.main()
}
