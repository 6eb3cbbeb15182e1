//! Listing and opening devices.

use std::fmt;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::channel_pool::ChannelPool;
use super::fork::{self, Protection};
use super::wait::set_nonblocking;
use super::{Handle, ffi, lock, mlx5, text};
use crate::{Error, NodeType, Result, TransportType};

/// The array that keeps its devices valid.
struct List(Handle<*mut ffi::ibv_device>);

impl Drop for List {
    fn drop(&mut self) {
        // SAFETY: every `Device` of this list is gone.
        unsafe { ffi::ibv_free_device_list(self.0.ptr()) }
    }
}

/// The RDMA devices of this host, in the order of libibverbs.
///
/// # Errors
/// `ENOSYS` if the kernel has no RDMA support, and `EOPNOTSUPP` if the feature `mummy` finds no
/// libibverbs. A host that merely has no devices gives an empty list.
#[doc(alias = "ibv_get_device_list", alias = "ibv_free_device_list")]
pub fn devices() -> Result<Vec<Device>> {
    let mut count = 0;
    // SAFETY: `count` is writable.
    let list = unsafe { ffi::ibv_get_device_list(&mut count) };
    let list = Arc::new(List(Handle::new("ibv_get_device_list", list)?));
    let device = |index| {
        // SAFETY: the list has `count` devices, and they live as long as it does.
        unsafe {
            let raw = *list.0.ptr().add(index);
            Ok(Device(Arc::new(Listed {
                raw: Handle::new("ibv_get_device_list", raw)?,
                name: text(&(*raw).name),
                sysfs_path: text(&(*raw).ibdev_path).into(),
                guid: u64::from_be(ffi::ibv_get_device_guid(raw)),
                node_type: NodeType::from_raw((*raw).node_type),
                transport_type: TransportType::from_raw((*raw).transport_type),
                _list: list.clone(),
            })))
        }
    };
    (0..usize::try_from(count).unwrap_or(0)).map(device).collect()
}

struct Listed {
    raw: Handle<ffi::ibv_device>,
    name: String,
    sysfs_path: PathBuf,
    guid: u64,
    node_type: NodeType,
    transport_type: TransportType,
    _list: Arc<List>,
}

/// An RDMA device, not yet opened. Clones are cheap, and any thread may use one.
#[doc(alias = "ibv_device")]
#[derive(Clone)]
pub struct Device(Arc<Listed>);

impl Device {
    /// The kernel's name, such as `mlx5_0`.
    #[doc(alias = "ibv_get_device_name")]
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The node GUID, in host byte order.
    #[doc(alias = "ibv_get_device_guid")]
    pub fn guid(&self) -> u64 {
        self.0.guid
    }

    /// The device's role.
    pub fn node_type(&self) -> NodeType {
        self.0.node_type
    }

    /// The device's protocol family.
    pub fn transport_type(&self) -> TransportType {
        self.0.transport_type
    }

    /// The device's folder in sysfs.
    #[doc(alias = "ibdev_path")]
    pub fn sysfs_path(&self) -> &Path {
        &self.0.sysfs_path
    }

    /// The vendor's board identifier, if there is one. No verb gives it: this reads sysfs.
    pub fn board_id(&self) -> Option<String> {
        let id = std::fs::read_to_string(self.sysfs_path().join("board_id")).ok()?;
        Some(id.trim_end_matches('\n').to_owned()).filter(|id| !id.is_empty())
    }

    /// The C object; see [`ffi`].
    pub fn as_raw(&self) -> *mut ffi::ibv_device {
        self.0.raw.ptr()
    }

    /// Opens the device, which needs access to its file in `/dev/infiniband`.
    #[doc(alias = "ibv_open_device", alias = "ibv_fork_init")]
    #[doc(alias = "ibv_is_fork_initialized")]
    pub fn open(&self) -> Result<Context> {
        let fork_protection = fork::protect();
        // SAFETY: the list keeps the device valid.
        let raw =
            Handle::new("ibv_open_device", unsafe { ffi::ibv_open_device(self.0.raw.ptr()) })?;
        let context = Context(Arc::new(Opened {
            raw,
            device: self.clone(),
            fork_protection,
            provider: OnceLock::new(),
            pool: Mutex::default(),
        }));
        set_nonblocking(context.as_fd())?;
        Ok(context)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}

/// The providers that need special handling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Provider {
    Mlx5,
    /// mlx5, whose own library could not be loaded.
    Mlx5WithoutLibrary,
    Siw,
    SoftRoce,
    Other,
}

#[derive(Debug)]
struct Opened {
    raw: Handle<ffi::ibv_context>,
    device: Device,
    fork_protection: Protection,
    provider: OnceLock<Provider>,
    pool: Mutex<Weak<ChannelPool>>,
}

impl Drop for Opened {
    fn drop(&mut self) {
        // SAFETY: everything made from the context holds it, so nothing uses it any more.
        unsafe { ffi::ibv_close_device(self.raw.ptr()) };
    }
}

/// An open device.
///
/// Clones share it, and any thread may use one. It closes when the last clone and everything
/// made from it are gone. Its descriptor is readable when [`Context::next_event`] has an event.
#[derive(Clone, Debug)]
#[doc(alias = "ibv_context", alias = "ibv_close_device")]
pub struct Context(Arc<Opened>);

impl Context {
    /// Opens the device of this name.
    ///
    /// # Errors
    /// [`Error::NoSuchDevice`], and those of [`devices`] and [`Device::open`].
    pub fn open(name: &str) -> Result<Self> {
        let device = devices()?.into_iter().find(|device| device.name() == name);
        device.ok_or_else(|| Error::NoSuchDevice(name.to_owned()))?.open()
    }

    /// The one context that all connections on this device get, while any user of it lives.
    pub(crate) fn shared(device: *mut ffi::ibv_device) -> Result<Self> {
        static OPEN: Mutex<Vec<Weak<Opened>>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        open.retain(|context| context.strong_count() > 0);
        // libibverbs keeps one structure for each device, for as long as anything refers to it.
        let mut contexts = open.iter().filter_map(Weak::upgrade).map(Self);
        if let Some(context) = contexts.find(|context| context.device().as_raw() == device) {
            return Ok(context);
        }
        let listed = devices()?.into_iter().find(|listed| listed.as_raw() == device);
        let gone = Error::Os { verb: "ibv_get_device_list", errno: libc::ENODEV };
        let context = listed.ok_or(gone)?.open()?;
        open.push(Arc::downgrade(&context.0));
        Ok(context)
    }

    /// The device that this was opened from.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    pub(crate) fn is_iwarp(&self) -> bool {
        self.device().transport_type() == TransportType::Iwarp
    }

    pub(super) fn provider(&self) -> Result<Provider> {
        const SIW_VENDOR_ID: u32 = 0x62_6d74;
        if let Some(&provider) = self.0.provider.get() {
            return Ok(provider);
        }
        let provider = match (self.query()?.vendor_id, self.is_iwarp()) {
            _ if mlx5::is_mlx5(self) => Provider::Mlx5,
            _ if mlx5::is_driver_of(self.device()) => Provider::Mlx5WithoutLibrary,
            (SIW_VENDOR_ID, true) => Provider::Siw,
            // Older kernels leave Soft-RoCE's vendor at zero.
            (0 | 0xff_ffff, false) => Provider::SoftRoce,
            _ => Provider::Other,
        };
        Ok(*self.0.provider.get_or_init(|| provider))
    }

    pub(super) fn fork_protection(&self) -> Protection {
        self.0.fork_protection
    }

    /// The number of interrupt vectors that completion queues can be spread over.
    pub fn num_comp_vectors(&self) -> u32 {
        // SAFETY: the context is open, and the field is constant.
        unsafe { (*self.as_raw()).num_comp_vectors }.try_into().unwrap_or(0)
    }

    /// The channel that its completion queues fall back on, while any of them lives.
    pub(super) fn pool(&self) -> &Mutex<Weak<ChannelPool>> {
        &self.0.pool
    }

    /// The C object; see [`ffi`].
    pub fn as_raw(&self) -> *mut ffi::ibv_context {
        self.0.raw.ptr()
    }
}
