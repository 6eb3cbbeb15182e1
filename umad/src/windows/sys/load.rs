//! Finding `libibumad.dll` and its functions.

use std::env;
use std::error::Error as _;
use std::ffi::{c_char, c_int};
use std::sync::OnceLock;

use libloading::os::windows::{
    LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR, Library,
};

use super::abi::{Ca, Header, NAME_SIZE};
use crate::Error;

const FILE: &str = "libibumad.dll";

/// The library's functions, each named without `umad_`.
#[derive(Debug)]
pub(crate) struct Api {
    pub(super) get_cas_names: unsafe extern "C" fn(*mut [u8; NAME_SIZE], c_int) -> c_int,
    pub(super) get_ca: unsafe extern "C" fn(*const c_char, *mut Ca) -> c_int,
    pub(super) release_ca: unsafe extern "C" fn(*mut Ca) -> c_int,
    pub(super) open_port: unsafe extern "C" fn(*const c_char, c_int) -> c_int,
    pub(super) close_port: unsafe extern "C" fn(c_int) -> c_int,
    pub(super) register: unsafe extern "C" fn(c_int, c_int, c_int, u8, *mut [u32; 4]) -> c_int,
    pub(super) register_oui:
        unsafe extern "C" fn(c_int, c_int, u8, *mut [u8; 8], *mut [u32; 4]) -> c_int,
    pub(super) unregister: unsafe extern "C" fn(c_int, c_int) -> c_int,
    pub(super) send: unsafe extern "C" fn(c_int, c_int, *mut Header, c_int, c_int, c_int) -> c_int,
    pub(super) recv: unsafe extern "C" fn(c_int, *mut Header, *mut c_int, c_int) -> c_int,
    /// Keeps the functions loaded.
    _library: Library,
}

/// The library, which is loaded once and stays for the life of the process.
pub(crate) fn api() -> Result<&'static Api, Error> {
    static API: OnceLock<Result<Api, String>> = OnceLock::new();
    let api = API.get_or_init(|| bind(open()?));
    api.as_ref().map_err(|reason| Error::NoLibrary(reason.clone()))
}

/// Looks beside the program, in System32, and in the folders of PATH. It skips the current folder,
/// which Windows searches by default, because anyone could leave a DLL there for an administrator
/// to load.
fn open() -> Result<Library, String> {
    // SAFETY: loading runs the library's start-up code, which has no preconditions.
    let load = |file, flags| unsafe { Library::load_with_flags(file, flags) };
    let in_path = || {
        let folders = env::var_os("PATH")?;
        let mut files = env::split_paths(&folders).map(|folder| folder.join(FILE));
        files.find(|file| file.is_absolute() && file.is_file())
    };
    let loaded = load(FILE.into(), LOAD_LIBRARY_SEARCH_DEFAULT_DIRS).or_else(|error| {
        let flags = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;
        load(in_path().ok_or(error)?, flags)
    });
    loaded.map_err(|error| error.source().unwrap_or(&error).to_string())
}

fn bind(library: Library) -> Result<Api, String> {
    // SAFETY: each type is that of the function in `umad.h`. The first two calls take no arguments,
    // and `umad_init` is called once, before any function that needs it.
    unsafe {
        let size = function::<unsafe extern "C" fn() -> usize>(&library, "umad_size")?();
        if size != Header::SIZE {
            return Err(format!("its MAD header has {size} bytes, not {}", Header::SIZE));
        }
        if function::<unsafe extern "C" fn() -> c_int>(&library, "umad_init")?() != 0 {
            return Err("umad_init failed".into());
        }
        Ok(Api {
            get_cas_names: function(&library, "umad_get_cas_names")?,
            get_ca: function(&library, "umad_get_ca")?,
            release_ca: function(&library, "umad_release_ca")?,
            open_port: function(&library, "umad_open_port")?,
            close_port: function(&library, "umad_close_port")?,
            register: function(&library, "umad_register")?,
            register_oui: function(&library, "umad_register_oui")?,
            unregister: function(&library, "umad_unregister")?,
            send: function(&library, "umad_send")?,
            recv: function(&library, "umad_recv")?,
            _library: library,
        })
    }
}

/// # Safety
///
/// `F` must be the type of the function, which must not be called after `library` is dropped.
unsafe fn function<F: Copy>(library: &Library, name: &str) -> Result<F, String> {
    // SAFETY: the caller promises the type.
    let symbol = unsafe { library.get::<F>(name.as_bytes()) };
    symbol.map(|symbol| *symbol).map_err(|_| format!("it lacks the function {name}"))
}
