//! Fields whose values are a short list of codes.

/// Declares an enum for a coded field. A value that is not listed is a variant, not an error.
///
/// A row is `Variant = code => "legacy text"`. The pattern after `else` prints the other codes.
/// In JSON a variant is its name in snake case, and an unlisted code is `unknown_` and the code.
macro_rules! code {
    (
        $(#[$meta:meta])*
        pub enum $name:ident else $other:literal {
            $($(#[$variant_meta:meta])* $variant:ident = $code:literal => $text:literal,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$variant_meta])* $variant,)*
            Unknown(u8),
        }

        impl From<u8> for $name {
            fn from(code: u8) -> Self {
                match code {
                    $($code => Self::$variant,)*
                    other => Self::Unknown(other),
                }
            }
        }

        impl From<$name> for u8 {
            fn from(value: $name) -> u8 {
                match value {
                    $($name::$variant => $code,)*
                    $name::Unknown(code) => code,
                }
            }
        }

        impl $name {
            /// For `Format::With`.
            #[allow(dead_code, reason = "not every code is printed from a table")]
            pub(in crate::wire) fn text(raw: u64, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&Self::from(raw as u8), f)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self {
                    $(Self::$variant => f.pad($text),)*
                    Self::Unknown(code) => f.pad(&format!($other, code)),
                }
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self {
                    $(Self::$variant => serializer.serialize_str(pastey::paste!(stringify!([<$variant:snake>]))),)*
                    Self::Unknown(code) => serializer.collect_str(&format_args!("unknown_{code}")),
                }
            }
        }

        numeric_field!($name, |raw| $name::from(raw as u8), |value| u8::from(value).into());
    };
}
