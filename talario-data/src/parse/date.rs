//! Dates in the forms that need no format.
//!
//! Fields may come in five orders with any of five separators, and inference tries every cell of a text column. So the
//! text is split once, instead of being tried against dozens of formats, and `jiff` reads the fields.

use jiff::SignedDuration;
use jiff::civil::{self, DateTime, Time};
use jiff::fmt::strtime::{self, BrokenDownTime};

use crate::Date;

/// Where two-digit years start in PHP and MySQL, and in Excel. They disagree on 30 to 69.
pub(super) const USUAL_YEARS_FROM: i16 = 1970;
pub(super) const SPREADSHEET_YEARS_FROM: i16 = 1930;

/// The settings for what a date's text does not say: its century, and what to do with its offset.
#[derive(Clone, Copy)]
pub(crate) struct DateRules {
    pub years_from: i16,
    /// Whether an offset is subtracted. Otherwise a time stays what the clock showed, as that of a `DateTime` does.
    pub to_utc: bool,
}

impl DateRules {
    /// The year that ends in the same two digits.
    pub(super) fn full_year(self, year: i16) -> i16 {
        self.years_from + (year - self.years_from).rem_euclid(100)
    }

    pub(super) fn date(self, time: DateTime, offset: Option<jiff::tz::Offset>) -> Option<Date> {
        let seconds = offset.filter(|_| self.to_utc).map_or(0, |offset| offset.seconds());
        time.checked_sub(SignedDuration::from_secs(seconds.into())).ok().map(Date::from_civil)
    }
}

/// The readings of a date with the day before the month, and after it.
pub(super) fn readings(text: &str, rules: DateRules) -> [Option<Date>; 2] {
    if is_as_shown(text) {
        return [text.parse().ok().map(Date::from_civil); 2];
    }
    let parts = split(text).and_then(|(day, time)| Some((days(day, rules)?, clock(time)?)));
    let Some((days, (time, offset))) = parts else { return [None; 2] };
    days.map(|day| rules.date(day?.to_datetime(time), offset))
}

/// Whether the text is exactly what [`Date`] prints, with no fraction of a second.
pub(super) fn is_as_shown(text: &str) -> bool {
    match text.as_bytes() {
        [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, time @ ..] => {
            matches!(time, [] | [b' ', _, _, b':', _, _, b':', _, _]) && time != b" 00:00:00"
        }
        _ => false,
    }
}

/// Whether it may be a season such as `2010-11`, and not a month.
pub(super) fn is_season(text: &str) -> bool {
    let years = text.split_once(['-', '/']).filter(|(first, next)| (first.len(), next.len()) == (4, 2));
    years.and_then(|(first, next)| Some((digits(first)? + 1) % 100 == digits(next)?)).unwrap_or(false)
}

/// The day, and the time, which starts with the digits before the first colon.
fn split(text: &str) -> Option<(&str, &str)> {
    if !(6..=64).contains(&text.len()) || text.bytes().filter(u8::is_ascii_digit).count() < 3 {
        return None;
    }
    let Some(colon) = text.find(':') else { return Some((text, "")) };
    let day = text[..colon].trim_end_matches(|char: char| char.is_ascii_digit());
    Some((day.strip_suffix(['T', ' '])?, &text[day.len()..]))
}

fn days(text: &str, rules: DateRules) -> Option<[Option<civil::Date>; 2]> {
    let mut fields = text.split(['-', '/', '.', ',', ' ']).filter(|field| !field.is_empty()).peekable();
    fields.next_if(|field| named(field, ["%a", "%A"]).is_some());
    let (a, b, c, None) = (fields.next()?, fields.next()?, fields.next(), fields.next()) else { return None };
    let names = [a, b].map(|field| named(field, ["%b", "%B"])?.month());
    let has_only = |separator, count| text.matches(separator).count() == count;
    let month = |field| names[0].or(names[1]).or_else(|| two_digits(field));
    let day = |year: &str, month_field, day: &str| {
        let year = match (year.len(), digits(year)?) {
            (4, year) => year,
            (2, year) => rules.full_year(year),
            _ => return None,
        };
        let day = ["st", "nd", "rd", "th"].iter().find_map(|suffix| day.strip_suffix(suffix)).unwrap_or(day);
        civil::Date::new(year, month(month_field)?, two_digits(day)?).ok()
    };
    let is_named = names != [None; 2];
    let Some(c) = c else {
        // Four digits outside this range are more likely the start of a code than a year.
        let is_year = |field: &str| matches!(digits(field), Some(1800..2200)) && field.len() == 4;
        let is_month = |field: &str| is_named || has_only('/', 1) || has_only('-', 1) && field.len() == 2;
        let (year, month) = [(a, b), (b, a)].into_iter().find(|&(year, month)| is_year(year) && is_month(month))?;
        return Some([day(year, month, "1"); 2]);
    };
    Some(match (a.len(), b.len(), c.len()) {
        _ if names[0].is_some() => [day(c, a, b); 2],
        (4, ..) if is_named || ['-', '/', '.'].into_iter().any(|separator| has_only(separator, 2)) => [day(a, b, c); 2],
        _ if is_named => [day(c, b, a); 2],
        // Nobody puts the month first with dots, and 1.2.10 is a version.
        (_, _, 4) | (2, 2, 2) if has_only('.', 2) => [day(c, b, a); 2],
        (_, _, len) if has_only('/', 2) || len == 4 && has_only('-', 2) => [day(c, b, a), day(c, a, b)],
        _ => return None,
    })
}

/// Reads the name of a month or weekday, given the formats of its short and its full form.
fn named(word: &str, [short, full]: [&str; 2]) -> Option<BrokenDownTime> {
    if word.len() < 3 || !word.starts_with(|first: char| first.is_ascii_alphabetic()) {
        return None;
    }
    let is_short =
        word.len() == 3 || ["sept", "tues", "thur", "thurs"].iter().any(|own| own.eq_ignore_ascii_case(word));
    if is_short { strtime::parse(short, word.get(..3)?).ok() } else { strtime::parse(full, word).ok() }
}

fn digits(text: &str) -> Option<i16> {
    text.parse().ok().filter(|_| !text.starts_with(['+', '-']))
}

fn two_digits(text: &str) -> Option<i8> {
    digits(text).filter(|_| text.len() <= 2).map(|value| value as i8)
}

/// A time of day, and its offset from UTC.
fn clock(text: &str) -> Option<(Time, Option<jiff::tz::Offset>)> {
    if text.is_empty() {
        return Some((Time::midnight(), None));
    }
    let text = ["Z", "UTC", "GMT"].iter().find_map(|zone| text.strip_suffix(zone)).unwrap_or(text).trim_end();
    let (time, offset) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
    let format = match (time.matches(':').count(), time.trim_end().ends_with(['m', 'M'])) {
        (1, false) => "%H:%M",
        (1, true) => "%I:%M %p",
        (_, false) => "%H:%M:%S%.f",
        (_, true) => "%I:%M:%S%.f %p",
    };
    let time = Time::strptime(format, time.trim_end().replace(',', ".")).ok()?;
    let offset = match offset.len() {
        0 => None,
        5 => strtime::parse("%z", offset).ok()?.offset(),
        _ => strtime::parse("%:::z", offset).ok()?.offset(),
    };
    Some((time, offset))
}
