<?php

declare(strict_types=1);

namespace Talario\Internal\Console;

/**
 * Rewrites the advice in the library's errors, so that it names flags and not PHP's arguments.
 *
 * @internal
 */
final class FlagHints
{
    private const FLAGS = [
        "decimal: '.' or decimal: ','" => '--decimal=. or --decimal=,',
        "dateFormat: 'd/m/Y' or dateFormat: 'm/d/Y'" => '--date-format=d/m/Y or --date-format=m/d/Y',
        'header: true or header: false' => '--header or --no-header',
        "encoding: 'utf-16le' or 'utf-16be'" => '--encoding=utf-16le or --encoding=utf-16be',
        "encoding: 'windows-1252'" => '--encoding=windows-1252',
        'yearsFrom: with' => '--years-from with',
        'yearsFrom: 1930' => '--years-from=1930',
        'yearsFrom must be' => '--years-from must be',
        'pass delimiter: if' => 'pass --delimiter if',
        'dateFormat: gives' => '--date-format gives',
        "dateFormat '" => "--date-format '",
        'decimal must be' => '--decimal must be',
        'the delimiter must be' => '--delimiter must be',
        'raise maxNewTokens, or pass enableThinking: false' => 'raise --max-new-tokens',
        'maxFeatures must be' => '--max-features must be',
        "which types: 'float' allows" => 'which --type=COLUMN=float allows',
        'too few rows, groups or times' => 'too few rows, groups or times; pass --threshold=0.5',
        'use a regressor, or cast it to string' => 'pass --task=regression, or --type=COLUMN=string',
        'use a SimpleImputer, or drop such rows' => 'this model fills no missing cells, so fill it or remove the row',
    ];

    public static function rewrite(string $message): string
    {
        $message = (string) preg_replace_callback_array([
            "/types: \\['(.*?)' => 'string'\\](?=$|, or missing: )/sD" => static fn(array $match): string => '--type='
            . self::argument("{$match[1]}=string"),
            "/missing: \\['(.*)'\\](?= if it stands for no value$)/sD" =>
                static fn(array $match): string => '--missing=' . self::argument((string) $match[1]),
            "/(?<=choose one, as with )sheet: '(.*)'$/sD" => static fn(array $match): string => '--sheet='
            . self::argument((string) $match[1]),
            '/withLabel\(.*, classes: \[\.\.\.\]\)/s' => static fn(array $_): string => 'a --class=NAME for each',
        ], $message);
        return strtr($message, self::FLAGS);
    }

    /** Quoted if it has to be, so that it is safe to paste into a shell. */
    private static function argument(string $text): string
    {
        return preg_match('/^[\w=.-]+$/D', $text) === 1 ? $text : "'" . str_replace("'", "'\\''", $text) . "'";
    }
}
