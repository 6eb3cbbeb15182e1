//! Lists the devices below the sysfs root that its argument names.

fn main() -> Result<(), ib_umad::Error> {
    let root = std::env::args().nth(1).unwrap_or_else(|| "/sys".into());
    for device in ib_umad::Sysfs::at(root).devices()? {
        println!("{}", device.name());
    }
    Ok(())
}
