//! Writes text as it stands inside a JSON string.
//!
//! Every result's JSON passes through here, and one byte in six of that is a quote. The usual
//! escapers search for the next such byte, and at that density take twice as long as this one, which
//! looks up every byte and never branches on it.

/// The bytes that are escaped in one go.
const PIECE: usize = 128;
/// More than a piece can become, and a power of two, so that a mask stands in for a bounds check.
const ROOM: usize = PIECE * 8;

/// For each byte, how it is spelled, and how long that is.
static SPELLINGS: ([[u8; 8]; 256], [u32; 256]) = {
    let mut all = ([[0; 8]; 256], [0; 256]);
    let mut byte = 0;
    while byte < 256 {
        (all.0[byte], all.1[byte]) = spelling(byte as u8);
        byte += 1;
    }
    all
};

const fn spelling(byte: u8) -> ([u8; 8], u32) {
    const HEX: &[u8; 16] = b"0123456789abcdef";
    let letter = match byte {
        b'"' | b'\\' => byte,
        b'\x08' => b'b',
        b'\x0c' => b'f',
        b'\n' => b'n',
        b'\r' => b'r',
        b'\t' => b't',
        ..b' ' => {
            let digits = [HEX[byte as usize / 16], HEX[byte as usize % 16]];
            return ([b'\\', b'u', b'0', b'0', digits[0], digits[1], 0, 0], 6);
        }
        _ => return ([byte, 0, 0, 0, 0, 0, 0, 0], 1),
    };
    ([b'\\', letter, 0, 0, 0, 0, 0, 0], 2)
}

/// Appends `text` as it stands inside a JSON string.
pub(crate) fn push_escaped(out: &mut Vec<u8>, text: &str) {
    let mut room = [0; ROOM + 8];
    for piece in text.as_bytes().chunks(PIECE) {
        out.extend_from_slice(if needs_escape(piece) { escape(piece, &mut room) } else { piece });
    }
}

/// Within a block there is no early exit, so that the compiler looks at all its bytes at once.
pub(super) fn needs_escape(text: &[u8]) -> bool {
    let is_special = |byte: &u8| (*byte < b' ') | (*byte == b'"') | (*byte == b'\\');
    let (blocks, rest) = text.as_chunks::<16>();
    blocks.iter().any(|block| block.iter().fold(false, |any, byte| any | is_special(byte)))
        || rest.iter().any(is_special)
}

fn escape<'a>(piece: &[u8], room: &'a mut [u8; ROOM + 8]) -> &'a [u8] {
    let mut end = 0;
    let mut write = |byte: &u8| {
        // The next spelling overwrites what is too much of this one.
        room[end as usize % ROOM..][..8].copy_from_slice(&SPELLINGS.0[usize::from(*byte)]);
        end += SPELLINGS.1[usize::from(*byte)];
    };
    let (blocks, rest) = piece.as_chunks::<8>();
    for block in blocks {
        block.iter().for_each(&mut write);
    }
    rest.iter().for_each(write);
    &room[..end as usize]
}

#[cfg(test)]
mod tests {
    use super::push_escaped;

    #[test]
    fn spells_every_character_as_serde_json_does_wherever_it_stands() {
        for character in ('\0'..='\u{80}').chain(['é', '\u{2028}', '😀']) {
            for before in [0, 15, 125, 126, 127, 128] {
                let text = "x".repeat(before) + &character.to_string().repeat(300);
                let mut quoted = vec![b'"'];
                push_escaped(&mut quoted, &text);
                quoted.push(b'"');
                assert_eq!(quoted, serde_json::to_vec(&text).unwrap());
            }
        }
    }
}
