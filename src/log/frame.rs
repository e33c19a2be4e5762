//! The few facts of the zstd frame format (RFC 8878) that are needed without decoding.

pub(super) const MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];

/// The largest window that is allocated, as a power of two.
const MAX_WINDOW_LOG: u8 = 27;
/// Where the window descriptor is in a frame that has one.
const WINDOW_AT: usize = 5;
const MAX_WINDOW_DESCRIPTOR: u8 = (MAX_WINDOW_LOG - 10) << 3;
const SINGLE_SEGMENT: u8 = 0x20;

/// The length of the frame that `bytes` start with, if all of it is there.
pub(super) fn length(bytes: &[u8]) -> Option<usize> {
    bytes.starts_with(&MAGIC).then(|| zstd::zstd_safe::find_frame_compressed_size(bytes).ok())?
}

/// Whether the blocks of the frame that `bytes` start with claim more bytes than there are.
pub(super) fn overruns(bytes: &[u8]) -> bool {
    const TOO_SHORT: usize =
        zstd::zstd_safe::zstd_sys::ZSTD_ErrorCode::ZSTD_error_srcSize_wrong as usize;
    zstd::zstd_safe::find_frame_compressed_size(bytes)
        .is_err_and(|code| code.wrapping_neg() == TOO_SHORT)
}

pub(super) fn is_skippable(bytes: &[u8]) -> bool {
    matches!(bytes, [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..])
}

pub(super) fn has_oversize_window(frame: &[u8]) -> bool {
    match frame.get(4..=WINDOW_AT) {
        // In a single segment the window is the whole content.
        Some([flags, _]) if flags & SINGLE_SEGMENT != 0 => {
            let size = zstd::zstd_safe::get_frame_content_size(frame);
            matches!(size, Ok(Some(size)) if size > 1 << MAX_WINDOW_LOG)
        }
        Some([_, window]) => *window > MAX_WINDOW_DESCRIPTOR,
        _ => false,
    }
}

/// Makes a frame ask for no more than the largest window. Its checksum covers only the content.
pub(super) fn clamp_window(frame: &mut [u8]) {
    if let Some([flags, window]) = frame.get_mut(4..=WINDOW_AT)
        && *flags & SINGLE_SEGMENT == 0
    {
        *window = MAX_WINDOW_DESCRIPTOR.min(*window);
    }
}
