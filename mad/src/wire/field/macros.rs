//! The macros that define attributes and the types of their fields.

/// Defines a [`Layout`](crate::Layout) from a table of its fields. With `= class, id`, the type is
/// also an [`Attribute`](crate::Attribute).
///
/// The type gets accessors, a text dump, `Debug`, JSON output and zeroing of secret fields. A field
/// that overlaps another, or lies outside the layout, is a compile error.
///
/// ```
/// use ib_mad::field::DumpStyle;
/// use ib_mad::{Layout, Lid, Request};
///
/// ib_mad::attribute! {
///     /// What a cooling unit reports.
///     pub struct Cooling[24] = 0x31, 0x0020, version = 2, oui = 0x123456 {
///         /// In degrees Celsius.
///         inlet, set_inlet: i8 = 0, 8, "Inlet", Signed;
///         fans, set_fans: [u16; 2] = 32, 32, "Fan", Dec;
///         password, set_password: u64 = 128, 64, "Password", Hex, secret;
///     }
/// }
///
/// let mut cooling = Cooling::default();
/// cooling.set_fans([9000, 8500]);
/// let mut text = String::new();
/// cooling.dump(DumpStyle::default(), &mut text);
/// assert!(text.contains("Fan[1]:..........................8500\n"));
/// let request = Request::get::<Cooling>(Lid(5), 0);
/// ```
///
/// The length is in bytes. The class is a number, or a constant of [`Class`](crate::Class) such as
/// `PERF`. After the ID may come, in this order:
///
/// | Option | For |
/// |---|---|
/// | `version = 2` | A ClassVersion other than the class's usual one |
/// | `oui = 0x123456` | The vendor classes 0x30 to 0x4f, which need it |
/// | `data_offset = 32` | An attribute that starts at another byte of the MAD, as those of NVIDIA's class 0x0a do, after its key |
///
/// Each field is written `getter, setter: type = bit offset, bit width, "label", format`, followed
/// by `, secret` if it holds a key. The type is any [`Wire`](crate::field::Wire), and the format is
/// a [`Format`](crate::field::Format). For an array, the width covers all entries, and the format
/// applies to each entry.
///
/// Only within this crate, `, recent` marks a field that dumps omit while it is zero, and `=> mask`
/// gives an SA record's [`Query`](crate::sa::Query) a setter. For your own records, use
/// [`Query::select`](crate::sa::Query::select).
#[macro_export]
macro_rules! attribute {
    (@class $name:ident) => { $crate::Class::$name };
    (@class $number:literal) => { $crate::Class($number) };
    (
        $(#[$meta:meta])*
        $vis:vis struct $name:ident[$len:literal] $(
            = $class:tt, $id:literal $(, version = $version:literal)? $(, oui = $oui:literal)?
            $(, data_offset = $data_offset:literal)?
        )? {
            $(
                $(#[$row_meta:meta])*
                $get:ident, $set:ident: $ty:ty = $offset:literal, $width:literal, $label:literal,
                $format:expr $(, $flag:ident)? $(=> $mask:expr)?;
            )*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        $vis struct $name([u8; $len]);

        // A private layout uses only some of its accessors.
        #[allow(dead_code, unreachable_pub)]
        impl $name {
            /// The field whose accessor has this name. It can be called in a constant.
            pub const fn field(name: &str) -> ::std::option::Option<&'static $crate::field::Field> {
                $crate::field::find(<Self as $crate::Layout>::FIELDS, name)
            }

            $(
                $(#[$row_meta])*
                #[doc = concat!("\n\n`", $label, "`: ", $width, " bits from bit ", $offset, ".")]
                #[inline]
                pub fn $get(&self) -> $ty {
                    const { assert!($width <= <$ty as $crate::field::Wire>::BITS) };
                    $crate::field::Wire::get(&self.0, $offset, $width)
                }

                #[doc = concat!("Sets [`", stringify!($get), "`](Self::", stringify!($get),
                    "). Bits beyond its width are dropped.")]
                #[inline]
                pub fn $set(&mut self, value: $ty) {
                    $crate::field::Wire::put(value, &mut self.0, $offset, $width);
                }
            )*
        }

        $($(
            impl $crate::wire::sa::Query<$name> {
                #[doc = concat!("Asks for records with this [`", stringify!($get), "`](",
                    stringify!($name), "::", stringify!($get), ").")]
                pub fn $set(&mut self, value: $ty) -> &mut Self {
                    self.select($mask, |record| record.$set(value))
                }
            }
        )?)*

        impl $crate::Layout for $name {
            const NAME: &'static str = stringify!($name);
            const LEN: usize = $len;
            const FIELDS: &'static [$crate::field::Field] = {
                #[allow(unused_imports)]
                use $crate::field::{Field, Format::*};
                &[$(
                    Field::new(
                        stringify!($get), $label, $offset, $width, $format,
                        <$ty as $crate::field::Wire>::ENTRIES,
                    )$(.$flag())?
                ),*]
            };

            #[inline]
            fn from_bytes(bytes: &[u8]) -> ::std::result::Result<Self, $crate::TooShort> {
                let short = || $crate::TooShort::new(stringify!($name), $len, bytes.len());
                bytes.first_chunk().copied().map(Self).ok_or_else(short)
            }

            #[inline]
            fn as_bytes(&self) -> &[u8] {
                &self.0
            }
        }

        const _: () = $crate::field::check(<$name as $crate::Layout>::FIELDS, $len);

        $(
            impl $crate::Attribute for $name {
                const CLASS: $crate::Class = $crate::attribute!(@class $class);
                const ID: u16 = $id;
                $(const VERSION: u8 = $version;)?
                $(const OUI: u32 = $oui;)?
                $(const DATA_OFFSET: usize = $data_offset;)?
            }

            const _: () = $crate::field::check_attribute::<$name>();
        )?

        impl $crate::field::Wire for $name {
            const BITS: usize = $len * 8;

            #[inline]
            fn get(bytes: &[u8], offset: usize, _: usize) -> Self {
                Self($crate::field::get_bytes(bytes, offset))
            }

            #[inline]
            fn put(self, bytes: &mut [u8], offset: usize, _: usize) {
                $crate::field::put_bytes(self.0, bytes, offset);
            }
        }

        impl From<[u8; $len]> for $name {
            fn from(bytes: [u8; $len]) -> Self {
                Self(bytes)
            }
        }

        impl From<$name> for [u8; $len] {
            fn from(attribute: $name) -> Self {
                attribute.0
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self([0; $len])
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                $crate::field::debug(self, f)
            }
        }
    };
}

/// Lets a type be that of a numeric field, given its conversions from and to `u64`.
#[doc(hidden)]
#[macro_export]
macro_rules! wire_number {
    ($ty:ty, $bits:expr, $from:expr, $into:expr) => {
        impl $crate::field::Wire for $ty {
            const BITS: usize = $bits;

            #[inline]
            fn get(bytes: &[u8], offset: usize, width: usize) -> Self {
                let from: fn(u64) -> Self = $from;
                from($crate::field::get_bits(bytes, offset, width))
            }

            #[inline]
            fn put(self, bytes: &mut [u8], offset: usize, width: usize) {
                let into: fn(Self) -> u64 = $into;
                $crate::field::put_bits(bytes, offset, width, into(self));
            }
        }
    };
}

/// Defines a numeric code with named values. The type is a newtype instead of an enum, so that it
/// can hold values with no name; those display with the format string after `else`. Use
/// `Type::FORMAT` as the format of such a field in [`attribute!`](crate::attribute).
///
/// ```
/// ib_mad::wire_enum! {
///     /// What a fan does.
///     pub struct FanState(u8) {
///         STOPPED = 0, "Stopped";
///         RUNNING = 1, "Running";
///     } else "state {}"
/// }
///
/// assert_eq!([FanState::RUNNING, FanState(7)].map(|state| state.to_string()), ["Running", "state 7"]);
/// ```
#[macro_export]
macro_rules! wire_enum {
    (
        $(#[$meta:meta])*
        $vis:vis struct $name:ident($repr:ty) {
            $($(#[$value_meta:meta])* $value:ident = $code:literal, $text:literal;)*
        } else $unknown:literal
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis struct $name(pub $repr);

        // A private code uses only some of its items.
        #[allow(dead_code, unreachable_pub)]
        impl $name {
            $(
                $(#[$value_meta])*
                #[doc = concat!("\n\nPrints as `", $text, "`.")]
                pub const $value: Self = Self($code);
            )*

            /// Its format in a row of `attribute!`.
            pub const FORMAT: $crate::field::Format =
                $crate::field::Format::Name(|code, out| match Self(code as $repr).name() {
                    Some(name) => out.push_str(name),
                    None => out.push_str(&Self(code as $repr).to_string()),
                });

            /// The word for this value, if it has one.
            pub const fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($code => Some($text),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self.name() {
                    Some(name) => f.pad(name),
                    None => f.pad(&format!($unknown, self.0)),
                }
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }

        $crate::wire_number!(
            $name, <$repr>::BITS as usize, |n| $name(n as $repr), |code| code.0.into()
        );
    };
}

/// Defines a mask whose dump lists one name a line. `Type::FORMAT` is its format in a row.
macro_rules! wire_flags {
    (
        $(#[$meta:meta])*
        pub struct $name:ident($repr:ty) { $($flag:ident = $bit:literal, $text:literal;)* }
    ) => {
        bitflags::bitflags! {
            $(#[$meta])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct $name: $repr {
                $(
                    #[doc = concat!("`", $text, "`, bit ", $bit, ".")]
                    const $flag = 1 << $bit;
                )*
            }
        }

        impl $name {
            /// Its format in a row of [`attribute!`](crate::attribute).
            pub const FORMAT: $crate::field::Format =
                $crate::field::Format::Mask(|mask, out| {
                    use std::fmt::Write;
                    let _ = write!(out, "{mask:#x}");
                    $(if mask & 1 << $bit != 0 {
                        out.push_str(concat!("\n\t\t\t\t", $text));
                    })*
                });
        }

        $crate::wire_number!(
            $name, <$repr>::BITS as usize,
            |n| $name::from_bits_retain(n as $repr), |mask| mask.bits().into()
        );
    };
}

pub(crate) use {attribute, wire_enum, wire_flags, wire_number};
