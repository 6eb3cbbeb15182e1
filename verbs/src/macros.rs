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
