//! Declarations that several modules share.

/// An enum over a C number, which keeps the values that it does not know.
macro_rules! open_enum {
    ($(#[$meta:meta])* $name:ident: $raw:ty {
        $($(#[$doc:meta])* $variant:ident = $value:literal,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* $variant,)*
            /// A value that this crate has no name for.
            Unknown($raw),
        }

        impl $name {
            /// The value that libibverbs means by `raw`.
            #[inline]
            pub const fn from_raw(raw: $raw) -> Self {
                match raw {
                    $($value => Self::$variant,)*
                    other => Self::Unknown(other),
                }
            }

            /// The number that libibverbs uses.
            #[inline]
            pub const fn raw(self) -> $raw {
                match self {
                    $(Self::$variant => $value,)*
                    Self::Unknown(other) => other,
                }
            }
        }
    };
}

/// A set of C flags, which keeps the bits that it does not know. Each flag is named as in C,
/// less the prefix, and is given by its bit number.
macro_rules! flags {
    ($(#[$meta:meta])* $name:ident: $raw:ty, $prefix:literal { $($flag:ident = $bit:literal,)* }) => {
        bitflags::bitflags! {
            $(#[$meta])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct $name: $raw {
                $(
                    #[doc = concat!("`", $prefix, stringify!($flag), "`.")]
                    const $flag = 1 << $bit;
                )*
            }
        }
    };
}

/// The methods of memory that is posted as spans. The type must have a field `region`.
macro_rules! span_methods {
    () => {
        /// The size in bytes.
        pub fn size(&self) -> usize {
            self.region.len
        }

        /// The address, key and size with which a peer reaches this memory through the first
        /// protection domain that it was registered in.
        pub fn remote_region(&self) -> RemoteRegion {
            self.region.remote(self.region.first())
        }

        /// As [`remote_region`](Self::remote_region), for a peer that is connected to `pd`. It is
        /// an error if the memory is not registered there; see [`MemoryBuilder::also_on`].
        pub fn remote_region_on(&self, pd: &ProtectionDomain) -> Result<RemoteRegion> {
            Ok(self.region.remote(self.region.on(pd)?))
        }

        /// Makes a span: a list of one piece, through which local requests use `range` in place.
        /// Spans may overlap, and must be shorter than 2 GiB.
        ///
        /// Making one allocates. So when [`Completion::into_parts`] hands it back, keep it, and
        /// [`aim`](SgList::aim) it at the next range.
        pub fn span(&self, range: std::ops::Range<usize>) -> Result<SgList> {
            SgList::span(&self.region, range)
        }

        /// The C object in the domain that it was first registered in; see [`ffi`]. Its addresses
        /// start at that of [`remote_region`](Self::remote_region).
        pub fn as_raw(&self) -> *mut ffi::ibv_mr {
            self.region.first().raw.ptr()
        }

        /// The C object in `pd`, if the memory is registered there.
        pub fn as_raw_on(&self, pd: &ProtectionDomain) -> Result<*mut ffi::ibv_mr> {
            Ok(self.region.on(pd)?.raw.ptr())
        }
    };
}
