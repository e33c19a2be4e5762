//! Halves of surrogate pairs, which JavaScript writes and providers reject.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

/// The escapes in JSON text that stand for half of a surrogate pair.
pub(crate) fn lone_surrogates(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    static ESCAPE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(br"\u"));
    let half = |at: usize| match text.get(at..at + 6)?.to_ascii_lowercase()[..] {
        [b'\\', b'u', b'd', b'8' | b'9' | b'a' | b'b', ..] => Some(true),
        [b'\\', b'u', b'd', b'c'..=b'f', ..] => Some(false),
        _ => None,
    };
    let mut paired = None;
    ESCAPE.find_iter(text).filter_map(move |at| {
        let is_high = half(at)?;
        let is_escaped =
            text[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
        if is_escaped || paired == Some(at) {
            return None;
        }
        paired = (is_high && half(at + 6) == Some(false)).then_some(at + 6);
        paired.is_none().then_some(at..at + 6)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_unpaired_halves_are_lone() {
        let text = br#""\ud83d\ude00 \\ud83d \uD83D\ud83d\ude00 \ude00""#;
        assert_eq!(super::lone_surrogates(text).collect::<Vec<_>>(), [22..28, 41..47]);
    }
}
