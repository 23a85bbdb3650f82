//! Turns the error of an object store into a message without credentials.

use std::io;

use crate::web;

/// A store's error response can contain the access key and the signed request, so only its error code is kept.
/// `place` names the store.
pub fn redact(place: &str, error: &object_store::Error) -> io::Error {
    use object_store::Error::{NotFound, PermissionDenied, Unauthenticated};
    let cause = web::cause(error);
    let code = error_code(&cause);
    let advice = match (code, error) {
        (Some("RequestTimeTooSkewed"), _) => "correct the clock of the node or the store",
        (Some("ExpiredToken"), _) => "the login has expired; renew it",
        (Some("PathStyleDomainForbidden" | "SecondLevelDomainForbidden"), _) => "set s3.virtualHosted to true",
        (Some("AuthorizationHeaderMalformed" | "PermanentRedirect"), _) => "correct s3.region or s3.endpoint",
        (Some("NotImplemented" | "InvalidDigest" | "XAmzContentChecksumMismatch"), _) => "try s3.checksums: false",
        (_, NotFound { .. }) => "there is no such file or bucket",
        (_, PermissionDenied { .. } | Unauthenticated { .. }) => {
            "the store refuses the login; correct the login or its permissions"
        }
        // The body of a response follows its status, after a colon.
        _ if cause.starts_with("Server returned") => cause.split([':', '<']).nth(1).unwrap_or_default().trim(),
        _ => &cause,
    };
    let code = code.map(|code| format!(" answers {code}")).unwrap_or_default();
    io::Error::other(format!("{place}{code}: {advice}"))
}

fn error_code(response: &str) -> Option<&str> {
    let code = response.split_once("<Code>")?.1.split_once("</Code>")?.0;
    (code.len() <= 64 && code.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'.')).then_some(code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_has_the_stores_error_code_and_nothing_else_of_its_response() {
        let status = |status: &str, body: &str| format!("Server returned non-2xx status code: {status}: {body}");
        let xml = |code: &str| format!("<Error><Code>{code}</Code><AWSAccessKeyId>hunter2</AWSAccessKeyId></Error>");
        for (cause, expected) in [
            (status("400 Bad Request", &xml("InvalidRequest")), "b answers InvalidRequest: 400 Bad Request"),
            (
                status("403 Forbidden", &xml("PathStyleDomainForbidden")),
                "b answers PathStyleDomainForbidden: set s3.virtualHosted to true",
            ),
            (status("502 Bad Gateway", "key hunter2: unknown"), "b: 502 Bad Gateway"),
            (status("400 Bad Request", &xml("key hunter2")), "b: 400 Bad Request"),
            ("Connection refused".into(), "b: Connection refused"),
        ] {
            let error = object_store::Error::Generic { store: "S3", source: cause.into() };
            assert_eq!(redact("b", &error).to_string(), expected);
        }
    }
}
