//! Figures for people to read at a glance.

/// A figure in at most five characters, with an SI prefix: `7`, `0.25`, `12.3k`, `999M`.
pub fn with_prefix(value: f64) -> String {
    let mut scaled = value;
    for prefix in ["", "k", "M", "G", "T", "P", "E", "Z"] {
        let decimals = match scaled {
            999.5.. => {
                scaled /= 1000.0;
                continue;
            }
            99.95.. => 0,
            _ if prefix.is_empty() && scaled.fract() == 0.0 => 0,
            9.995.. => 1,
            _ => 2,
        };
        return format!("{scaled:.decimals$}{prefix}");
    }
    format!("{value:.0e}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_keeps_three_digits() {
        let figures = [0.0, 7.0, 0.25, 99.96, 999.6, 12_345.0, 2e9, u64::MAX as f64];
        let expected = ["0", "7", "0.25", "100", "1.00k", "12.3k", "2.00G", "18.4E"];
        assert_eq!(figures.map(with_prefix), expected);
    }
}
