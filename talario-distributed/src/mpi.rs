//! The few functions of Open MPI that are used, loaded at run time. Versions 3 to 5 have one ABI, in which a handle is
//! a pointer and a predefined one is the address of a symbol.
#![allow(unsafe_code)]

use std::ffi::{OsString, c_char, c_int, c_void};
use std::ptr::null_mut;

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use talario_core::{Result, bail, ensure, error, with_signals_blocked};

const LIBRARY: &str = if cfg!(target_os = "macos") { "libmpi.40.dylib" } else { "libmpi.so.40" };

const MPI_ANY_SOURCE: c_int = -1;
const MPI_MAX_ERROR_STRING: usize = 256;
const MPI_THREAD_SERIALIZED: c_int = 2;

/// A count is an `int`, so more bytes than this go as several messages, which arrive in order.
const LONGEST_MESSAGE: usize = 1 << 30;

/// A communicator, a datatype, an error handler or a request.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Handle(*mut c_void);

// SAFETY: any thread may use a handle, one thread at a time. Every call takes `&mut Mpi`.
unsafe impl Send for Handle {}

/// Messages that are on their way.
#[derive(Default)]
pub(crate) struct Requests(Vec<Handle>);

/// `MPI_Isend` or `MPI_Irecv`.
type Post = unsafe extern "C" fn(*mut c_void, c_int, Handle, c_int, c_int, Handle, *mut Handle) -> c_int;

pub(crate) struct Mpi {
    pub rank: usize,
    pub size: usize,
    world: Handle,
    byte: Handle,
    isend: Post,
    irecv: Post,
    testall: unsafe extern "C" fn(c_int, *mut Handle, *mut c_int, *mut c_void) -> c_int,
    error_string: unsafe extern "C" fn(c_int, *mut c_char, *mut c_int) -> c_int,
    finalize: unsafe extern "C" fn() -> c_int,
}

impl Mpi {
    /// Loads the library and finds the other processes. A process can do that only once.
    pub fn start() -> Result<Self> {
        let name = std::env::var_os("TALARIO_MPI").filter(|name| !name.is_empty()).unwrap_or(OsString::from(LIBRARY));
        // SAFETY: the user vouches for the library. Its plugins look for its symbols in the global scope.
        let library = unsafe { Library::open(Some(&name), RTLD_NOW | RTLD_GLOBAL) }.map_err(|cause| {
            error!(
                Device,
                "a launcher has started this process, but Open MPI cannot be loaded ({cause}); \
                 install it, or set TALARIO_MPI to the path of {LIBRARY}"
            )
        })?;
        // Its threads run until the process ends.
        let library = &*Box::leak(Box::new(library));
        // SAFETY: each type is the one in Open MPI's `mpi.h`, and another MPI lacks the first symbol.
        unsafe {
            let world = symbol(library, "ompi_mpi_comm_world")?;
            let mut mpi = Self {
                rank: 0,
                size: 0,
                world,
                byte: symbol(library, "ompi_mpi_byte")?,
                isend: symbol(library, "MPI_Isend")?,
                irecv: symbol(library, "MPI_Irecv")?,
                testall: symbol(library, "MPI_Testall")?,
                error_string: symbol(library, "MPI_Error_string")?,
                finalize: symbol(library, "MPI_Finalize")?,
            };
            type Init = unsafe extern "C" fn(*mut c_int, *mut c_void, c_int, *mut c_int) -> c_int;
            type Query = unsafe extern "C" fn(Handle, *mut c_int) -> c_int;
            type SetHandler = unsafe extern "C" fn(Handle, Handle) -> c_int;
            let (init, [mut level, mut rank, mut size]) = (symbol::<Init>(library, "MPI_Init_thread")?, [0; 3]);
            mpi.check(with_signals_blocked(|| init(null_mut(), null_mut(), MPI_THREAD_SERIALIZED, &raw mut level)))?;
            ensure!(level >= MPI_THREAD_SERIALIZED, Device, "this Open MPI was built without support for threads");
            let handler = symbol(library, "ompi_mpi_errors_return")?;
            mpi.check(symbol::<SetHandler>(library, "MPI_Comm_set_errhandler")?(world, handler))?;
            mpi.check(symbol::<Query>(library, "MPI_Comm_rank")?(world, &raw mut rank))?;
            mpi.check(symbol::<Query>(library, "MPI_Comm_size")?(world, &raw mut size))?;
            (mpi.rank, mpi.size) = (rank as usize, size as usize);
            Ok(mpi)
        }
    }

    /// The ranks of the other processes. Each process starts with its successor, so that they do not all queue for one.
    pub fn others(&self) -> impl Iterator<Item = usize> + use<> {
        (self.rank + 1..self.size).chain(0..self.rank)
    }

    /// Starts to send bytes. No bytes are no message.
    ///
    /// # Safety
    /// The bytes stay where they are, unchanged, until the requests are done.
    pub unsafe fn send(&mut self, bytes: &[u8], to: usize, tag: usize, requests: &mut Requests) -> Result<()> {
        bytes.chunks(LONGEST_MESSAGE).try_for_each(|part| {
            // SAFETY: the same contract, and a send only reads.
            unsafe { self.post(self.isend, part.as_ptr().cast_mut(), part.len(), to as c_int, tag, requests) }
        })
    }

    /// Starts to receive bytes from one process, or from any.
    ///
    /// # Safety
    /// The bytes stay where they are, unused, until the requests are done.
    pub unsafe fn receive(
        &mut self,
        bytes: &mut [u8],
        from: Option<usize>,
        tag: usize,
        requests: &mut Requests,
    ) -> Result<()> {
        let from = from.map_or(MPI_ANY_SOURCE, |rank| rank as c_int);
        bytes.chunks_mut(LONGEST_MESSAGE).try_for_each(|part| {
            // SAFETY: the same contract.
            unsafe { self.post(self.irecv, part.as_mut_ptr(), part.len(), from, tag, requests) }
        })
    }

    unsafe fn post(
        &mut self,
        post: Post,
        start: *mut u8,
        len: usize,
        peer: c_int,
        tag: usize,
        requests: &mut Requests,
    ) -> Result<()> {
        let mut request = Handle(null_mut());
        // SAFETY: the caller keeps the bytes.
        let code =
            unsafe { post(start.cast(), len as c_int, self.byte, peer, tag as c_int, self.world, &raw mut request) };
        self.check(code).map(|()| requests.0.push(request))
    }

    /// Whether all the requests are done, which empties the list. Messages move only during such a call.
    pub fn test(&mut self, requests: &mut Requests) -> Result<bool> {
        let (mut done, list) = (c_int::from(requests.0.is_empty()), &mut requests.0);
        if done == 0 {
            // SAFETY: the list holds live requests, and null is `MPI_STATUSES_IGNORE`.
            self.check(unsafe { (self.testall)(list.len() as c_int, list.as_mut_ptr(), &raw mut done, null_mut()) })?;
        }
        list.retain(|_| done == 0);
        Ok(done != 0)
    }

    /// Waits until every process has called it.
    pub fn finalize(self) {
        // SAFETY: it takes `self`, so no call follows.
        unsafe { (self.finalize)() };
    }

    fn check(&self, code: c_int) -> Result<()> {
        if code == 0 {
            return Ok(());
        }
        let (mut text, mut len) = ([0u8; MPI_MAX_ERROR_STRING], 0);
        // SAFETY: the text has the room that the standard asks for.
        unsafe { (self.error_string)(code, text.as_mut_ptr().cast(), &raw mut len) };
        bail!(Device, "Open MPI failed: {}", String::from_utf8_lossy(&text[..len as usize]))
    }
}

/// # Safety
/// `T` is the function's type, or [`Handle`] for an object's address.
unsafe fn symbol<T: Copy>(library: &Library, name: &str) -> Result<T> {
    // SAFETY: the same contract, and the library is never unloaded.
    let found = unsafe { library.get::<T>(name.as_bytes()) };
    found.map(|symbol| *symbol).map_err(|cause| error!(Device, "the MPI library is not Open MPI's: {cause}"))
}
