//! The macros that define attributes and the types of their fields.

/// Defines a [`Layout`](super::Layout), and with `= class, id` an [`Attribute`](super::Attribute).
///
/// A row is `getter, setter: type = bit offset, bit width, "label", format`. After it may come
/// `, secret` or `, recent` (see [`Field`](super::Field)), and in an SA record `=> mask`: the
/// component mask bits that the setter of the same name on [`Query`](crate::sa::Query) turns on.
macro_rules! attribute {
    (
        $(#[$meta:meta])*
        $vis:vis struct $name:ident[$len:literal] $(= $class:ident, $id:literal)? {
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
            pub const fn field(name: &str) -> Option<&'static $crate::field::Field> {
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
                use $crate::field::{Field, Format::*};
                &[$(Field::new(stringify!($get), $label, $offset, $width, $format)$(.$flag())?),*]
            };

            #[inline]
            fn from_bytes(bytes: &[u8]) -> Result<Self, $crate::TooShort> {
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
                const CLASS: $crate::Class = $crate::Class::$class;
                const ID: u16 = $id;
            }
        )?

        impl $crate::field::Wire for $name {
            const BITS: usize = $len * 8;

            #[inline]
            fn get(bytes: &[u8], offset: usize, width: usize) -> Self {
                Self($crate::field::Wire::get(bytes, offset, width))
            }

            #[inline]
            fn put(self, bytes: &mut [u8], offset: usize, width: usize) {
                $crate::field::Wire::put(self.0, bytes, offset, width);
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

/// Defines a code with named values. It is a newtype, so that values with no name are kept;
/// they print with the format string after `else`. `Type::FORMAT` is its format in a row.
macro_rules! wire_enum {
    (
        $(#[$meta:meta])*
        pub struct $name:ident($repr:ty) {
            $($(#[$value_meta:meta])* $value:ident = $code:literal, $text:literal;)*
        } else $unknown:literal
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $repr);

        impl $name {
            $(
                $(#[$value_meta])*
                #[doc = concat!("\n\nPrints as `", $text, "`.")]
                pub const $value: Self = Self($code);
            )*

            #[allow(dead_code)]
            pub(crate) const FORMAT: $crate::field::Format =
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

        $crate::field::wire_number!(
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
            pub(crate) const FORMAT: $crate::field::Format =
                $crate::field::Format::Mask(|mask, out| {
                    use std::fmt::Write;
                    let _ = write!(out, "{mask:#x}");
                    $(if mask & 1 << $bit != 0 {
                        out.push_str(concat!("\n\t\t\t\t", $text));
                    })*
                });
        }

        $crate::field::wire_number!(
            $name, <$repr>::BITS as usize,
            |n| $name::from_bits_retain(n as $repr), |mask| mask.bits().into()
        );
    };
}

pub(crate) use {attribute, wire_enum, wire_flags, wire_number};
