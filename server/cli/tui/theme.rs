//! The colours.

use ratatui::style::{Color, Modifier, Style};

pub const NAMES: [&str; 4] = ["Terminal", "Dark", "Darcula", "Pink"];

/// Text, background, faint, accent, good, bad, warning, keyword, string, number and function.
const PALETTES: [[u32; 11]; 3] = [
    [
        0xd4d7dd, 0x16181d, 0x7f8794, 0x6cb6ff, 0x7fd18b, 0xf47c7c, 0xe8c170, 0xc79bf2, 0x9ccf8a, 0xf0a46b,
        0x79c0e8,
    ],
    [
        0xa9b7c6, 0x2b2b2b, 0x8a8a8a, 0x6897bb, 0x7fae62, 0xff6b68, 0xbbb529, 0xcc7832, 0x6a8759, 0x6897bb,
        0xffc66d,
    ],
    [
        0xf6e3ee, 0x261821, 0xa8839a, 0xff8ac6, 0x8fe0b0, 0xff7583, 0xffd28a, 0xff79b0, 0xf7c9a0, 0xc9a6ff,
        0xffb3dd,
    ],
];

#[derive(Clone, Copy, Default)]
pub struct Theme {
    /// Its place in [`NAMES`].
    pub index: usize,
    pub base: Style,
    pub faint: Style,
    pub accent: Style,
    pub good: Style,
    pub bad: Style,
    pub warning: Style,
    pub keyword: Style,
    pub string: Style,
    pub number: Style,
    pub function: Style,
}

impl Theme {
    pub fn named(name: &str) -> Self {
        use Color::*;
        let index = NAMES.iter().position(|known| known.eq_ignore_ascii_case(name.trim())).unwrap_or(0);
        let dim = Style::new().add_modifier(Modifier::DIM);
        if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            return Self { index, faint: dim, ..Self::default() };
        }
        let own = [Reset, Reset, Reset, Cyan, Green, Red, Yellow, Magenta, Green, Yellow, LightBlue];
        let colours = index.checked_sub(1).map_or(own, |palette| PALETTES[palette].map(colour));
        let [text, _, faint, accent, good, bad, warning, keyword, string, number, function] =
            colours.map(|colour| Style::new().fg(colour));
        let faint = if index == 0 { dim } else { faint };
        Self {
            index,
            base: text.bg(colours[1]),
            faint,
            accent,
            good,
            bad,
            warning,
            keyword,
            string,
            number,
            function,
        }
    }
}

/// A terminal that does not claim true colour gets the nearest of its 256.
fn colour(rgb: u32) -> Color {
    if std::env::var("COLORTERM").is_ok_and(|claim| claim == "truecolor" || claim == "24bit") || cfg!(windows)
    {
        return Color::from_u32(rgb);
    }
    let [_, red, green, blue] = rgb.to_be_bytes();
    Color::Indexed(anstyle_lossy::rgb_to_xterm((red, green, blue).into()).0)
}
