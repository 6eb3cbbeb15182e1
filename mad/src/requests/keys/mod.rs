//! The keys of a secured subnet, from the files in OpenSM's cache folder.
//!
//! ```no_run
//! let mut client = ib_mad::Client::open(None, None)?;
//! client.config_mut().keys = ib_mad::keys::Keys::read("/var/cache/opensm")?;
//! let fabric = client.discover()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | File | Gives |
//! |---|---|
//! | `guid2mkey` | Each port's M_Key |
//! | `guid2vskey` or `guid2vs_key` | Its VS_Key, for class 0x0a |
//! | `guid2cckey` | Its CC_Key |
//! | `guid2lid` | Which port a LID leads to |
//! | `neighbors` | Which port a directed route leads to |
//!
//! A request carries the key of the port that the files say is at its destination. No other key is
//! tried, because a wrong key counts as a violation. A node cannot obtain a key by claiming a GUID.
//!
//! A protected port does not answer without its key, so the first request to a destination has to
//! trust the files. If NodeInfo then shows a different port there, per-port keys are no longer sent
//! to that port or through it. They are also never sent through a node that has only one cable,
//! because that is a host. Such destinations get [`Config::m_key`](crate::Config::m_key). If that
//! is 0 and all ports share one M_Key, they get the shared key.

mod files;
mod places;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ib_umad::Guid;

use self::files::Files;
pub use self::files::KeysError;
use self::places::Places;
use crate::wire::header::Class;
use crate::wire::route::Destination;
use crate::wire::smp::NodeInfo;

/// The key of each port, for [`Config::keys`](crate::Config::keys). The default has none.
///
/// Clones share what they learn about the fabric. Two values that were read separately never
/// compare equal.
#[derive(Clone, Default)]
pub struct Keys(Option<Arc<Shared>>);

struct Shared {
    folder: PathBuf,
    state: Mutex<State>,
}

struct State {
    files: Files,
    places: Places,
}

impl State {
    fn read(folder: &Path) -> Result<Self, KeysError> {
        let (files, places) = Files::read(folder)?;
        Ok(Self { files, places })
    }
}

impl Keys {
    /// Reads the keys from a folder. The folder must have at least one key file, and the files that
    /// say where each port is.
    pub fn read(folder: impl AsRef<Path>) -> Result<Self, KeysError> {
        let folder = folder.as_ref();
        let state = Mutex::new(State::read(folder)?);
        Ok(Self(Some(Arc::new(Shared { folder: folder.into(), state }))))
    }

    /// The files that [`read`](Self::read) looks for in a folder.
    pub fn paths(folder: &Path) -> impl Iterator<Item = PathBuf> {
        files::paths(folder)
    }

    /// Whether a file with this path and these first bytes holds keys or the locations of their
    /// ports. That includes OpenSM's cache files, copies of them, and configuration files that set
    /// a key.
    pub fn is_key_file(path: &Path, start: &[u8]) -> bool {
        files::is_key_file(path, start)
    }

    /// Reads the folder again if a file has changed, and updates all clones. After an error, the
    /// old keys stay in use. A watcher calls this in every round.
    pub fn reload(&self) -> Result<(), KeysError> {
        let Some(shared) = &self.0 else {
            return Ok(());
        };
        let stamps = files::stamps(&shared.folder);
        if shared.lock().files.stamps != stamps {
            let state = State::read(&shared.folder)?;
            *shared.lock() = state;
        }
        Ok(())
    }

    /// Whether no folder was read.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the files have keys of this class.
    pub(crate) fn covers(&self, class: Class) -> bool {
        self.state().is_some_and(|state| state.files.keys_of(class).is_some())
    }

    /// The key of the port at `to`, as seen from the port `local`.
    pub(crate) fn find(&self, class: Class, local: Guid, to: &Destination) -> Option<u64> {
        let state = self.state()?;
        state.files.keys_of(class)?.get(&state.places.port_at(local, to)?).copied()
    }

    /// The M_Key of the whole subnet, if every cabled port has the same.
    pub(crate) fn common_m_key(&self) -> Option<u64> {
        self.state()?.files.common_m_key
    }

    /// Records the answer to a Get of NodeInfo. `None` means that the request timed out.
    pub(crate) fn observe(&self, local: Guid, to: &Destination, answer: Option<&NodeInfo>) {
        if let Some(mut state) = self.state() {
            state.places.observe(local, to, answer);
        }
    }

    fn state(&self) -> Option<MutexGuard<'_, State>> {
        self.0.as_deref().map(Shared::lock)
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl PartialEq for Keys {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }
}

impl Eq for Keys {}

/// Shows only the folder.
impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Keys").field(&self.0.as_ref().map(|shared| &shared.folder)).finish()
    }
}
