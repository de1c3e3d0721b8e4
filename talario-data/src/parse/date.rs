//! Dates in the forms that need no format.

use jiff::SignedDuration;
use jiff::civil::{self, Time};

use crate::Date;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The readings of a date with the day before the month, and after it. A time with an offset becomes UTC.
pub(super) fn readings(text: &str) -> [Option<Date>; 2] {
    if let Some(day) = iso_day(text) {
        return [Some(Date::from_civil(day.into())); 2];
    }
    let Some((days, (time, offset))) = split(text).and_then(|(day, time)| Some((days(day)?, clock(time)?))) else {
        return [None; 2];
    };
    days.map(|day| day?.to_datetime(time).checked_sub(offset).ok().map(Date::from_civil))
}

/// A short cut for the commonest form.
fn iso_day(text: &str) -> Option<civil::Date> {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = text.as_bytes() else { return None };
    civil::Date::new(digits(&text[..4])?, two_digits(&text[5..7])?, two_digits(&text[8..])?).ok()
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

fn days(text: &str) -> Option<[Option<civil::Date>; 2]> {
    let mut parts = text.split(['-', '/', '.', ',', ' ']).filter(|part| !part.is_empty()).peekable();
    parts.next_if(|part| position(&WEEKDAYS, part).is_some());
    let (a, b, c, None) = (parts.next()?, parts.next()?, parts.next()?, parts.next()) else { return None };
    let is_named = position(&MONTHS, a).or(position(&MONTHS, b)).is_some();
    let has_only = |separator| text.matches(separator).count() == 2;
    Some(match (a.len(), b.len(), c.len()) {
        _ if is_named && position(&MONTHS, a).is_some() => [day(c, a, b); 2],
        (4, ..) if is_named || ['-', '/', '.'].into_iter().any(has_only) => [day(a, b, c); 2],
        _ if is_named => [day(c, b, a); 2],
        // Nobody puts the month first with dots, and 1.2.10 is a version.
        (_, _, 4) | (2, 2, 2) if has_only('.') => [day(c, b, a); 2],
        (_, _, len) if has_only('/') || len == 4 && has_only('-') => [day(c, b, a), day(c, a, b)],
        _ => return None,
    })
}

fn day(year: &str, month: &str, day: &str) -> Option<civil::Date> {
    // Two-digit years turn at 1970, as PHP's do.
    let year = match (year.len(), digits(year)?) {
        (4, year) => year,
        (2, year) => year + if year < 70 { 2000 } else { 1900 },
        _ => return None,
    };
    let month = position(&MONTHS, month).map(|at| at as i8 + 1).or_else(|| two_digits(month))?;
    let day = ["st", "nd", "rd", "th"].iter().find_map(|suffix| day.strip_suffix(suffix)).unwrap_or(day);
    civil::Date::new(year, month, two_digits(day)?).ok()
}

/// Names may be cut to three letters or more.
fn position(names: &[&str], word: &str) -> Option<usize> {
    let is_start = |name: &&str| name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    if word.len() < 3 { None } else { names.iter().position(is_start) }
}

fn digits(text: &str) -> Option<i16> {
    text.parse().ok().filter(|_| !text.starts_with(['+', '-']))
}

fn two_digits(text: &str) -> Option<i8> {
    digits(text).filter(|_| text.len() <= 2).map(|value| value as i8)
}

/// A time of day, and its offset from UTC.
fn clock(text: &str) -> Option<(Time, SignedDuration)> {
    if text.is_empty() {
        return Some((Time::midnight(), SignedDuration::ZERO));
    }
    let end = text.find(|char| !matches!(char, '0'..='9' | ':' | '.' | ',')).unwrap_or(text.len());
    let (time, suffix) = (&text[..end], text[end..].trim());
    let time: Time = if time.find(':') == Some(1) { format!("0{time}").parse() } else { time.parse() }.ok()?;
    if let Some(half) = ["am", "pm"].iter().position(|half| half.eq_ignore_ascii_case(suffix)) {
        let hour = (time.hour() <= 12).then(|| time.hour() % 12 + 12 * half as i8)?;
        return Some((time.with().hour(hour).build().ok()?, SignedDuration::ZERO));
    }
    Some((time, offset(suffix)?))
}

fn offset(text: &str) -> Option<SignedDuration> {
    if ["", "Z", "UTC", "GMT"].contains(&text) {
        return Some(SignedDuration::ZERO);
    }
    let (hours, minutes) = text.strip_prefix(['+', '-'])?.split_at_checked(2)?;
    let minutes = if minutes.is_empty() { 0 } else { two_digits(minutes.strip_prefix(':').unwrap_or(minutes))? };
    let offset = SignedDuration::from_mins(60 * i64::from(two_digits(hours)?) + i64::from(minutes));
    Some(if text.starts_with('-') { -offset } else { offset })
}
