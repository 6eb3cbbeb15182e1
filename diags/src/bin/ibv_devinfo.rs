//! `ibv_devinfo`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibv_devinfo::TOOL.main()
}
