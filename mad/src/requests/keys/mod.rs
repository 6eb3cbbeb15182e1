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
//! A request carries the key of the port that the files place at its destination. No other key is
//! tried, since a wrong one counts as a violation, and no node gets a key by claiming a GUID.
//!
//! A protected port says nothing without its key, so the first request to a place cannot be checked.
//! If NodeInfo then shows another port there than the files do, that port and all beyond it get no
//! more keys of single ports. Nor does a route through a node with one cable, which is a host.
//! Such destinations get [`Config::m_key`](crate::Config::m_key), or if that is 0 and all ports share
//! one M_Key, that one.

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
/// Clones share what they learn of the fabric, and only they are equal.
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
    /// Reads a folder that has at least one file of keys, and the files that place their ports.
    pub fn read(folder: impl AsRef<Path>) -> Result<Self, KeysError> {
        let folder = folder.as_ref();
        let state = Mutex::new(State::read(folder)?);
        Ok(Self(Some(Arc::new(Shared { folder: folder.into(), state }))))
    }

    /// The files that [`read`](Self::read) looks for in a folder.
    pub fn paths(folder: &Path) -> impl Iterator<Item = PathBuf> {
        files::paths(folder)
    }

    /// Whether a file with this path and these first bytes holds keys, or the places of their ports:
    /// one of OpenSM's cache files, a copy of one, or a configuration file that sets a key.
    pub fn is_key_file(path: &Path, start: &[u8]) -> bool {
        files::is_key_file(path, start)
    }

    /// Reads the folder again if a file has changed, for all clones. After an error the keys are as
    /// they were. Each round of a watcher does this.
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

    /// Takes the answer to a Get of NodeInfo, or with `None` the news that there was none.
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
