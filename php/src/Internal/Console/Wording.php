<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

/**
 * Puts messages and figures in the terms of someone at a shell.
 *
 * @internal
 */
final class Wording
{
    private const FLAGS = [
        "pass decimal: '.' or decimal: ','" => 'pass --decimal=. or --decimal=,',
        "pass dateFormat: 'd/m/Y' or dateFormat: 'm/d/Y'" => 'pass --date-format=d/m/Y or --date-format=m/d/Y',
        'pass header: true or header: false' => 'pass --header or --no-header',
        "pass encoding: 'utf-16le' or 'utf-16be'" => 'pass --encoding=utf-16le or --encoding=utf-16be',
        "such as encoding: 'windows-1252'" => 'such as --encoding=windows-1252',
        'pass delimiter: if' => 'pass --delimiter if',
        'dateFormat: gives' => '--date-format gives',
        "dateFormat '" => "--date-format '",
        'decimal must be' => '--decimal must be',
        'the delimiter must be' => '--delimiter must be',
        "which types: 'float' allows" => 'which --type=COLUMN=float allows',
        'use a regressor, or cast it to string' => 'pass --task=regression, or --type=COLUMN=string',
        'use a SimpleImputer, or drop such rows' => 'this model fills no missing cells, so fill it or remove the row',
    ];

    /** A message of the library, with flags in the place of PHP's arguments. */
    public static function forShell(string $message): string
    {
        $flag = static fn(array $match): string => '--type=' . self::argument("{$match[1]}=string");
        $message = (string) preg_replace_callback("/types: \\['(.*)' => 'string'\\]$/sD", $flag, $message);
        return strtr($message, self::FLAGS);
    }

    public static function count(int $count, string $noun): string
    {
        return number_format($count) . " {$noun}" . ($count === 1 ? '' : 's');
    }

    public static function bytes(int $bytes): string
    {
        $power = min(3, (int) log(max(1, $bytes), 1024));
        return sprintf('%.4h %s', $bytes / (1024 ** $power), ['bytes', 'KiB', 'MiB', 'GiB'][$power] ?? '');
    }

    /** A cell or a label, with every digit. */
    public static function value(bool|int|float|string|null $value): string
    {
        return match (true) {
            is_bool($value) => $value ? 'true' : 'false',
            is_float($value) && is_finite($value) => sprintf('%.*h', -1, $value),
            default => (string) $value,
        };
    }

    /** A cell or a statistic, short enough for a table. */
    public static function brief(bool|int|float|string|null $value): string
    {
        $text = self::value(is_float($value) && abs($value) < 1e15 ? self::rounded($value) : $value);
        return preg_replace('/^(.{39}).{2,}$/sDu', '$1…', $text) ?? $text;
    }

    /** @param array<bool|int|float|string> $values */
    public static function some(array $values, int $most = 20): string
    {
        $more = count($values) > $most ? ' and ' . number_format(count($values) - $most) . ' more' : '';
        return implode(', ', array_map(self::brief(...), array_slice($values, 0, $most))) . $more;
    }

    private static function rounded(float $value): float
    {
        return $value === 0.0 ? 0.0 : round($value, max(0, 4 - (int) floor(log10(abs($value)))));
    }

    /** Quoted if it has to be, so that it is safe to paste into a shell. */
    private static function argument(string $text): string
    {
        return preg_match('/^[\w=.-]+$/D', $text) === 1 ? $text : "'" . str_replace("'", "'\\''", $text) . "'";
    }
}
