//! `ibv_devices`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibv_devices::TOOL.main()
}
