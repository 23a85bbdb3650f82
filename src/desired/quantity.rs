//! Parses Kubernetes quantities, which k8s-openapi keeps as text.

/// Returns `None` if the quantity is negative or malformed.
pub fn amount(quantity: &str) -> Option<f64> {
    let number = quantity.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let power = |suffixes: &[&str]| {
        suffixes.iter().position(|suffix| *suffix == &quantity[number.len()..]).map(|index| index as i32)
    };
    let decimal = power(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]).map(|index| 1000f64.powi(index - 3));
    let binary = power(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]).map(|index| 1024f64.powi(index + 1));
    Some(number.parse::<f64>().ok().filter(|number| *number >= 0.0)? * decimal.or(binary)?)
}

/// The number of bytes in a storage size such as `1.5Gi`.
pub fn bytes(quantity: &str) -> u64 {
    amount(quantity).unwrap_or_default().round() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_equals_the_form_in_which_the_api_server_stores_it() {
        for (written, stored) in [("1.1Gi", "1181116006400m"), ("1.5Gi", "1536Mi"), ("1.001G", "1001M"), ("1G", "1e9")]
        {
            assert_eq!(bytes(written), bytes(stored), "{written}");
        }
        assert_eq!(bytes("8Gi"), 8 << 30);
    }
}
